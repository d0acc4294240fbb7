import { serviceWorker } from "./vite.serviceWorker.js";

export default {
  plugins: [serviceWorker()],
  build: {
    // The Content-Security-Policy allows no inline script, style or font.
    assetsInlineLimit: 0,
    // A browser without `modulepreload` only loads a little later, and all others save a request.
    modulePreload: { polyfill: false },
    chunkSizeWarningLimit: 2000,
    rollupOptions: { input: ["index.html", "docs.html"] },
  },
  server: { proxy: { "/api": { target: "http://127.0.0.1:8080", ws: true } } },
};
