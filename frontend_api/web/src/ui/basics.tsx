import { mdiAlertCircleOutline, mdiContentCopy } from "@mdi/js";
import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { toast } from "./toasts";

export function Icon({ path }: { path: string }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={path} />
    </svg>
  );
}

export function IconButton(props: { icon: string; label: string; onClick: () => void }) {
  return (
    <button type="button" class="icon-button" aria-label={props.label} title={props.label} onClick={props.onClick}>
      <Icon path={props.icon} />
    </button>
  );
}

export function PageHeader(props: { title: string; subtitle?: ComponentChildren; children?: ComponentChildren }) {
  useEffect(() => {
    document.title = `${props.title} · smarthome`;
  }, [props.title]);
  return (
    <header class="page-header">
      <div>
        <h1>{props.title}</h1>
        {props.subtitle && <p class="muted">{props.subtitle}</p>}
      </div>
      <div class="actions">{props.children}</div>
    </header>
  );
}

export function Card(props: { title: string; action?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section class="card">
      <header>
        <h2>{props.title}</h2>
        {props.action}
      </header>
      {props.children}
    </section>
  );
}

export function Empty(props: { icon: string; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon path={props.icon} />
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

export function Notice({ children }: { children: ComponentChildren }) {
  return (
    <div class="notice" role="status">
      <Icon path={mdiAlertCircleOutline} />
      <span>{children}</span>
    </div>
  );
}

/** A line to paste somewhere else. */
export function Copyable({ label, text }: { label: string; text: string }) {
  const code = useRef<HTMLElement>(null);
  function copy() {
    // The clipboard API needs HTTPS. Copying a selection does not.
    getSelection()?.selectAllChildren(code.current!);
    toast(document.execCommand("copy") ? "Copied." : "Selected. Copy it with your browser.");
  }
  return (
    <div class="field">
      <span class="label">{label}</span>
      <div class="copyable">
        <code ref={code}>{text}</code>
        <IconButton icon={mdiContentCopy} label={`Copy: ${label}`} onClick={copy} />
      </div>
    </div>
  );
}

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function When({ at }: { at: string }) {
  return <time dateTime={at}>{TIME.format(new Date(at))}</time>;
}
