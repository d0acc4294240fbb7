// schema.d.ts is made from the OpenAPI document by `npm run check`.
import type { components } from "./schema";

export type Schemas = components["schemas"];
export type Command = Schemas["Command"];
export type Device = Schemas["Device"];
export type EnergyDay = Schemas["EnergyDay"];
export type Home = Schemas["Home"];
export type Job = Schemas["Job"];
export type LiveMessage = Schemas["LiveMessage"];
export type Point = Schemas["Point"];
export type Problem = Schemas["Problem"];
export type Property = Device["properties"][number];
export type Room = Schemas["Room"];
export type State = Device["state"];
export type StruckReading = Schemas["StruckReading"];
export type User = Schemas["User"];
export type Value = State[string];
