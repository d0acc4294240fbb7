import { API, ApiError, user } from "../../api/client";
import type { Schemas } from "../../api/types";

export type Firmware = Schemas["Firmware"];

const BROKE_OFF = "The upload broke off. Check your connection; it is safe to send it again.";
const SIZE_FORMAT = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

export function sizeText(bytes: number): string {
  if (bytes < 2 ** 10) return bytes === 1 ? "1 byte" : `${bytes} bytes`;
  return bytes < 2 ** 20 ? `${SIZE_FORMAT.format(bytes / 2 ** 10)} KiB` : `${SIZE_FORMAT.format(bytes / 2 ** 20)} MiB`;
}

/** With XMLHttpRequest, since `fetch` does not tell how much of a body has left. */
export function uploadImage(typeKey: string, details: Record<string, string>, file: File, onProgress: (share: number) => void, signal: AbortSignal) {
  return new Promise<Firmware>((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", `${API}/device-types/${typeKey}/firmware?${new URLSearchParams(details)}`);
    request.responseType = "json";
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.setRequestHeader("X-Requested-With", "app");
    request.setRequestHeader("X-Expected-User", user.peek()?.id ?? "");
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onloadend = () => {
      const { status, response } = request;
      if (status === 201) resolve(response);
      else if (status === 413 && !response?.code) reject(new Error("A proxy in front of this server refuses a file of this size. Ask its operator."));
      else reject(response?.code && response.code !== "unavailable" ? new ApiError(response) : new Error(BROKE_OFF));
    };
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}
