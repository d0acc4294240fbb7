import { batch, computed, type Signal, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { assertNever } from "../api/assertNever";
import { API, ApiError, get, user } from "../api/client";
import type { Device, Home, LiveMessage, Room } from "../api/types";
import { withLabels } from "../ui/names";
import { resetCommands, trackCommand } from "./commands";

const MAX_RETRY_DELAY_MS = 4000;
// A quiet socket may be a dead one.
const PING_AFTER_MS = 15000;
const PONG_WITHIN_MS = 5000;
const FLUSH_INTERVAL_MS = 100;
// A hidden tab's timers may run only once a minute.
const MAX_BUFFERED_MESSAGES = 500;
// The server closes with 4000 plus the HTTP status of its reason.
const SIGNED_OUT = 4401;
const NO_ACCESS = [4403, 4404];
const ROLE_RANKS: Record<Home["role"], number> = { viewer: 0, guest: 1, resident: 2, member: 3, owner: 4 };

export const isAtLeast = (role: Home["role"], least: Home["role"]) => ROLE_RANKS[role] >= ROLE_RANKS[least];

/** Whether anything that could be read `before` is now hidden or erased. */
function showsLess({ view, vacated_at }: Home, before: Home) {
  const { device_ids: limit } = view;
  const hasLostDevices = !!limit && !before.view.device_ids?.every((id) => limit.includes(id));
  return hasLostDevices || (view.health_only && !before.view.health_only) || view.household !== before.view.household || view.since !== before.view.since || vacated_at !== before.vacated_at;
}

/** A home as the live socket shows it. Each device is a signal, so a change redraws one tile. */
export class LiveHome {
  readonly home = signal<Home | null>(null);
  /** Rises when this person comes to see less. Pages then drop what they have loaded. */
  readonly narrowings = signal(0);
  private readonly storedRooms = signal<Room[]>([]);
  readonly rooms = computed(() => withLabels(this.storedRooms.value));
  readonly devices = signal(new Map<string, Signal<Device>>());
  readonly connection = signal<"connecting" | "live" | "lost" | "gone">("connecting");
  /** When the server last spoke, in milliseconds by this browser's clock. */
  heardAt = 0;
  snapshots = 0;
  private readonly listeners = new Set<(message: LiveMessage) => void>();
  private socket?: WebSocket;
  private timer?: number;
  private failures = 0;
  private flushedAt = -FLUSH_INTERVAL_MS;
  /** Rises with each disconnect, so that a late response to an earlier request changes nothing. */
  private generation = 0;
  private readonly buffer: LiveMessage[] = [];

  constructor(readonly id: string) {}

  get path() {
    return `/homes/${encodeURIComponent(this.id)}`;
  }

  /** Whether this person's role is `role` or above. */
  hasRole(role: Home["role"]) {
    return isAtLeast(this.home.value?.role ?? "viewer", role);
  }

  /** False for a limited guest, and for staff in a home that is let. */
  get seesAll() {
    const view = this.home.value?.view;
    return !view?.health_only && !view?.device_ids;
  }

  get mayControl() {
    return this.hasRole("guest") && !this.home.value?.view.health_only && this.home.value?.kind !== "template";
  }

  /** In a let home, the household and the owner each change only their own things. */
  mayEdit(thing: { household: boolean }) {
    return this.hasRole("resident") && thing.household === this.home.value?.view.household;
  }

  /** Returns the function that stops listening. */
  listen(listener: (message: LiveMessage) => void) {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  /** Stays connected until the function that it returns is called. */
  start() {
    const controller = new AbortController();
    let hiddenAt = 0;
    const onVisibility = () => {
      if (document.hidden) hiddenAt = Date.now();
      // A phone that slept has lost its socket without being told.
      else if (hiddenAt && Date.now() - hiddenAt > PING_AFTER_MS) this.connect();
    };
    document.addEventListener("visibilitychange", onVisibility, controller);
    // A page that the browser keeps for its back button would hold the socket open.
    addEventListener("pagehide", () => this.disconnect(), controller);
    addEventListener("pageshow", (event) => event.persisted && this.connect(), controller);
    addEventListener("online", () => this.connect(), controller);
    addEventListener("offline", () => this.connection.value === "live" && this.reconnect(), controller);
    this.connect();
    return () => (controller.abort(), this.disconnect());
  }

  private connect() {
    if (this.connection.value === "gone") return;
    this.disconnect();
    // What is on show is not current until the next snapshot.
    if (this.connection.value === "live") this.connection.value = "connecting";
    const socket = (this.socket = new WebSocket(`${location.origin.replace("http", "ws")}${API}${this.path}/live`));
    socket.onmessage = (event) => this.receive(JSON.parse(event.data));
    socket.onclose = ({ code }) => {
      if (code === SIGNED_OUT) user.value = null;
      else if (NO_ACCESS.includes(code)) this.end("gone");
      else void this.reconnect();
    };
    this.schedulePing();
  }

  private disconnect() {
    this.flush();
    this.generation++;
    clearTimeout(this.timer);
    if (this.socket) this.socket.onmessage = this.socket.onclose = null;
    this.socket?.close();
  }

  private end(connection: "lost" | "gone") {
    this.disconnect();
    this.connection.value = connection;
  }

  private schedulePing() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      if (this.connection.value !== "live" || this.socket?.readyState !== WebSocket.OPEN) return void this.reconnect();
      this.socket.send("ping");
      this.timer = setTimeout(() => this.reconnect(), PONG_WITHIN_MS);
    }, PING_AFTER_MS);
  }

  private async reconnect() {
    this.end("lost");
    const { generation } = this;
    // A browser hides why a handshake was refused, so ask over HTTP.
    const failure = await get(this.path).catch((error) => error);
    if (generation !== this.generation) return;
    if (failure instanceof ApiError && failure.problem.status < 500 && failure.problem.status !== 429) return this.end("gone");
    const delay = Math.min(250 * 2 ** this.failures++, MAX_RETRY_DELAY_MS);
    this.timer = setTimeout(() => this.connect(), delay * (0.5 + Math.random() / 2));
  }

  private receive(message: LiveMessage) {
    this.heardAt = Date.now();
    const buffered = this.buffer.push(message);
    if (buffered === 1) setTimeout(() => this.flush(), this.flushedAt + FLUSH_INTERVAL_MS - performance.now());
    else if (buffered >= MAX_BUFFERED_MESSAGES) this.flush();
    this.schedulePing();
  }

  /** A single message is applied at once, and a burst in batches, ten times a second. */
  private flush() {
    if (this.buffer.length) this.flushedAt = performance.now();
    batch(() => {
      for (const message of this.buffer.splice(0)) {
        this.apply(message);
        this.listeners.forEach((listener) => listener(message));
      }
    });
  }

  private apply(message: LiveMessage) {
    switch (message.type) {
      case "snapshot":
        this.setHome(message.home);
        this.storedRooms.value = message.rooms;
        this.devices.value = new Map(message.devices.map((each) => [each.id, this.upsertSignal(each)]));
        resetCommands(this, message.commands);
        this.connection.value = "live";
        this.failures = 0;
        this.snapshots++;
        break;
      case "home":
        this.setHome({ ...this.home.value!, ...message.home });
        break;
      case "member":
        if (message.user_id === user.value?.id) this.home.value = { ...this.home.value!, role: message.role };
        break;
      case "room": {
        const others = this.storedRooms.value.filter((each) => each.id !== message.room.id);
        this.storedRooms.value = [...others, message.room].sort((a, b) => (a.id < b.id ? -1 : 1));
        break;
      }
      case "room_removed":
        this.storedRooms.value = this.storedRooms.value.filter((each) => each.id !== message.room_id);
        break;
      case "device":
        this.devices.value = new Map(this.devices.value).set(message.device.id, this.upsertSignal(message.device));
        break;
      case "device_removed":
        this.devices.value = new Map([...this.devices.value].filter(([id]) => id !== message.device_id));
        break;
      case "presence":
        this.updateDevice(message.device_id, () => ({ online: message.online }));
        break;
      case "state":
        this.updateDevice(message.device_id, (old) => ({ state: { ...old.state, ...message.state } }));
        break;
      case "command":
        trackCommand(this, message.command);
        break;
      case "pong":
      case "member_removed":
      case "outdated":
      case "notification":
      case "alert":
      case "rollout":
      case "scene":
      case "automation":
      case "automation_run":
        break; // Only listeners use these.
      default:
        assertNever(message, undefined);
    }
  }

  private setHome(home: Home) {
    if (this.home.value && showsLess(home, this.home.value)) this.narrowings.value++;
    this.home.value = home;
  }

  private upsertSignal(device: Device) {
    const deviceSignal = this.devices.value.get(device.id) ?? signal(device);
    deviceSignal.value = device;
    return deviceSignal;
  }

  private updateDevice(id: string, changes: (old: Device) => Partial<Device>) {
    const deviceSignal = this.devices.value.get(id);
    if (deviceSignal) deviceSignal.value = { ...deviceSignal.value, ...changes(deviceSignal.value) };
  }
}

export const HomeContext = createContext<LiveHome>(new LiveHome(""));
export const useHome = () => useContext(HomeContext);
