import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "vite";

const hashOf = (content) => createHash("sha256").update(content).digest("hex").slice(0, 12);

/** Builds `sw.js` after the app, and tells it which files open the app: the page, and what that names. */
export function serviceWorker() {
  return {
    name: "service-worker",
    apply: "build",
    async writeBundle({ dir }) {
      const html = readFileSync(join(dir, "index.html"), "utf8");
      // Under a name of its own, a replica of another release cannot answer with its page instead.
      const page = `/assets/index-${hashOf(html)}.html`;
      writeFileSync(join(dir, page), html);
      const assets = [page, ...html.match(/\/assets\/[^"]+/g)].map((url) => ({ url, revision: null }));
      const icon = { url: "/icon.svg", revision: hashOf(readFileSync(join(dir, "icon.svg"))) };
      await build({
        configFile: false,
        publicDir: false,
        logLevel: "warn",
        define: { SHELL_PAGE: JSON.stringify(page), SHELL_FILES: JSON.stringify([...assets, icon]), "process.env.NODE_ENV": '"production"' },
        build: { outDir: dir, emptyOutDir: false, lib: { entry: "src/serviceWorker/main.ts", formats: ["iife"], name: "serviceWorker", fileName: () => "sw.js" } },
      });
    },
  };
}
