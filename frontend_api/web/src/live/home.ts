import { batch, type Signal, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { API, ApiError, get, user } from "../api/client";
import type { Device, Home, LiveMessage, Room } from "../api/types";

const LONGEST_RETRY_MS = 4000;
// A quiet socket may be a dead one, and a browser cannot send a ping.
const CHECK_EVERY_MS = 15000;
const DRAW_EVERY_MS = 100;
// A hidden tab's timers may run only once a minute.
const MOST_WAITING = 500;
// The server closes with 4000 plus the HTTP status of its reason.
const SIGNED_OUT = 4401;
const NO_ACCESS = [4403, 4404];

/** A home as the live socket shows it. Each device is a signal, so a change redraws one tile. */
export class LiveHome {
  readonly home = signal<Home | null>(null);
  readonly rooms = signal<Room[]>([]);
  readonly devices = signal(new Map<string, Signal<Device>>());
  readonly link = signal<"connecting" | "live" | "lost" | "gone">("connecting");
  private readonly listeners = new Set<(message: LiveMessage) => void>();
  private socket?: WebSocket;
  private timer?: number;
  private failures = 0;
  private drawnAt = -DRAW_EVERY_MS;
  /** Rises with each disconnect, so that a late answer to an earlier check changes nothing. */
  private attempt = 0;
  private readonly arrived: LiveMessage[] = [];

  constructor(readonly id: string) {}

  get path() {
    return `/homes/${encodeURIComponent(this.id)}`;
  }

  /** Whether this person's role is `role` or above. */
  allows(role: Home["role"]) {
    const ranks = ["viewer", "guest", "member", "owner"];
    return ranks.indexOf(this.home.value?.role ?? "viewer") >= ranks.indexOf(role);
  }

  /** Returns the function that stops listening. */
  listen(listener: (message: LiveMessage) => void) {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  /** Stays connected until the function that it returns is called. */
  start() {
    const stopped = new AbortController();
    let hiddenAt = 0;
    const onVisibility = () => {
      if (document.hidden) hiddenAt = Date.now();
      // A phone that slept has lost its socket without being told.
      else if (hiddenAt && Date.now() - hiddenAt > CHECK_EVERY_MS) this.connect();
    };
    document.addEventListener("visibilitychange", onVisibility, stopped);
    // A page that the browser keeps for its back button would hold the socket open.
    addEventListener("pagehide", () => this.disconnect(), stopped);
    addEventListener("pageshow", (event) => event.persisted && this.connect(), stopped);
    addEventListener("online", () => this.connect(), stopped);
    addEventListener("offline", () => this.link.value === "live" && this.recover(), stopped);
    this.connect();
    return () => (stopped.abort(), this.disconnect());
  }

  private connect() {
    if (this.link.value === "gone") return;
    this.disconnect();
    const socket = (this.socket = new WebSocket(`${location.origin.replace("http", "ws")}${API}${this.path}/live`));
    socket.onmessage = (event) => this.receive(JSON.parse(event.data));
    socket.onclose = ({ code }) => {
      if (code === SIGNED_OUT) user.value = null;
      else if (NO_ACCESS.includes(code)) this.end("gone");
      else void this.recover();
    };
    this.checkLater();
  }

  private disconnect() {
    this.drawArrived();
    this.attempt++;
    clearTimeout(this.timer);
    if (this.socket) this.socket.onmessage = this.socket.onclose = null;
    this.socket?.close();
  }

  private end(link: "lost" | "gone") {
    this.disconnect();
    this.link.value = link;
  }

  private checkLater() {
    const { attempt } = this;
    clearTimeout(this.timer);
    this.timer = setTimeout(async () => {
      const answer = await fetch("/readyz", { signal: AbortSignal.timeout(5000) }).catch(() => null);
      if (attempt !== this.attempt) return;
      if (answer?.ok && this.link.value === "live") this.checkLater();
      else void this.recover();
    }, CHECK_EVERY_MS);
  }

  private async recover() {
    this.end("lost");
    const { attempt } = this;
    // A browser hides why a handshake was refused, so ask over HTTP.
    const refusal = await get(this.path).catch((error) => error);
    if (attempt !== this.attempt) return;
    if (refusal instanceof ApiError && refusal.problem.status < 500 && refusal.problem.status !== 429) return this.end("gone");
    const pause = Math.min(250 * 2 ** this.failures++, LONGEST_RETRY_MS);
    this.timer = setTimeout(() => this.connect(), pause * (0.5 + Math.random() / 2));
  }

  private receive(message: LiveMessage) {
    const waiting = this.arrived.push(message);
    if (waiting === 1) setTimeout(() => this.drawArrived(), this.drawnAt + DRAW_EVERY_MS - performance.now());
    else if (waiting >= MOST_WAITING) this.drawArrived();
    this.checkLater();
  }

  /** A lone change is drawn at once, and a flood of them ten times a second. */
  private drawArrived() {
    if (this.arrived.length) this.drawnAt = performance.now();
    batch(() => {
      for (const message of this.arrived.splice(0)) {
        this.apply(message);
        this.listeners.forEach((listener) => listener(message));
      }
    });
  }

  private apply(message: LiveMessage) {
    switch (message.type) {
      case "snapshot":
        this.home.value = message.home;
        this.rooms.value = message.rooms;
        this.devices.value = new Map(message.devices.map((each) => [each.id, this.holder(each)]));
        this.link.value = "live";
        this.failures = 0;
        break;
      case "home":
        this.home.value = { ...this.home.value!, ...message.home };
        break;
      case "member":
        if (message.user_id === user.value?.id) this.home.value = { ...this.home.value!, role: message.role };
        break;
      case "room": {
        const others = this.rooms.value.filter((each) => each.id !== message.room.id);
        this.rooms.value = [...others, message.room].sort((a, b) => (a.id < b.id ? -1 : 1));
        break;
      }
      case "room_removed":
        this.rooms.value = this.rooms.value.filter((each) => each.id !== message.room_id);
        break;
      case "device":
        this.devices.value = new Map(this.devices.value).set(message.device.id, this.holder(message.device));
        break;
      case "device_removed":
        this.devices.value = new Map([...this.devices.value].filter(([id]) => id !== message.device_id));
        break;
      case "presence":
        this.change(message.device_id, () => ({ online: message.online }));
        break;
      case "state":
        this.change(message.device_id, (old) => ({ state: { ...old.state, ...message.state }, last_seen: message.ts }));
        break;
    }
  }

  private holder(device: Device) {
    const held = this.devices.value.get(device.id) ?? signal(device);
    held.value = device;
    return held;
  }

  private change(id: string, changes: (old: Device) => Partial<Device>) {
    const held = this.devices.value.get(id);
    if (held) held.value = { ...held.value, ...changes(held.value) };
  }
}

export const CurrentHome = createContext<LiveHome>(new LiveHome(""));
export const useHome = () => useContext(CurrentHome);
