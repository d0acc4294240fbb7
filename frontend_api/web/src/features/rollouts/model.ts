import { getAll } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useLoad } from "../../ui/loading";

export type Rollout = Schemas["Rollout"];
export type Counts = Required<Rollout["counts"]>;

export const LIST = { href: "/fleet/rollouts", label: "Roll-outs" };

export const pageOf = (rollout: Rollout) => `${LIST.href}/${rollout.id}`;

export const countsOf = (rollout: Rollout) => rollout.counts as Counts;

export const underWay = (counts: Counts) => counts.offered + counts.downloading + counts.installing;

export const isOpen = ({ status }: Rollout) => status !== "finished" && status !== "cancelled";

export const devices = (count: number) => `${count.toLocaleString("en")} ${count === 1 ? "device" : "devices"}`;

/** A type that has been deleted goes by its key. */
export function useTypeNames() {
  const { data } = useLoad(() => getAll<Schemas["DeviceType"]>("/device-types"), []);
  return (key: string) => data?.find((each) => each.key === key)?.name ?? key;
}
