import { batch, type Signal, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { API, ApiError, get } from "../api/client";
import type { Device, Home, LiveMessage, Room } from "../api/types";

const LONGEST_RETRY_MS = 4000;
// A quiet socket may be a dead one, and a browser cannot send a ping.
const CHECK_EVERY_MS = 15000;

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

  start() {
    const socket = (this.socket = new WebSocket(`${location.origin.replace("http", "ws")}${API}${this.path}/live`));
    socket.onmessage = (event) => this.receive(JSON.parse(event.data));
    socket.onclose = () => void this.recover();
    this.checkLater();
  }

  stop() {
    clearTimeout(this.timer);
    if (this.socket) this.socket.onmessage = this.socket.onclose = null;
    this.socket?.close();
    this.socket = undefined;
  }

  private checkLater() {
    const socket = this.socket;
    clearTimeout(this.timer);
    this.timer = setTimeout(async () => {
      const answer = await fetch("/readyz", { signal: AbortSignal.timeout(5000) }).catch(() => null);
      if (socket !== this.socket) return;
      if (answer?.ok && this.link.value === "live") this.checkLater();
      else void this.recover();
    }, CHECK_EVERY_MS);
  }

  private async recover() {
    const socket = this.socket;
    if (socket) socket.onmessage = socket.onclose = null;
    socket?.close();
    clearTimeout(this.timer);
    this.link.value = "lost";
    // A browser hides why a handshake was refused, so ask over HTTP.
    const refusal = await get(this.path).catch((error) => error);
    if (socket !== this.socket) return;
    if (refusal instanceof ApiError && refusal.problem.status < 500 && refusal.problem.status !== 429) {
      this.link.value = "gone";
      return;
    }
    const pause = Math.min(250 * 2 ** this.failures++, LONGEST_RETRY_MS);
    this.timer = setTimeout(() => this.start(), pause * (0.5 + Math.random() / 2));
  }

  private receive(message: LiveMessage) {
    batch(() => {
      this.apply(message);
      this.listeners.forEach((listener) => listener(message));
    });
    this.checkLater();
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
