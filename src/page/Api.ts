/** The service that served this page: its controls, its status as it changes, and whether it still answers. */
import { useEffect, useState } from "preact/hooks";
import type { Commands, Status } from "../contract/Status.ts";

/** Session storage, because a cookie would also reach other ports on this host and outlive the tab. */
export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value: string) => sessionStorage.setItem("token", value),
};

class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The status stream sends a heartbeat every 5 s, so this is three missed in a row. */
const timeoutMillis = 15_000;

const request = async (path: string, init: RequestInit) => {
  const bearer = token.get();
  const headers = bearer === null ? undefined : { authorization: `Bearer ${bearer}` };
  const response = await fetch(path, { ...init, headers });
  if (response.ok) return response;
  const { error }: { error: { message: string } } = await response.json();
  throw new Refusal(response.status, error.message);
};

/** Resolves to what to tell the user, whether it worked or not. */
const control = async (action: string, query: Record<string, string>): Promise<string> => {
  try {
    const response = await request(`/control/${action}?${new URLSearchParams(query)}`, {
      method: "POST",
      signal: AbortSignal.timeout(timeoutMillis),
    });
    const { message }: { message: string } = await response.json();
    return message;
  } catch (error) {
    return error instanceof Refusal ? error.message : "The service did not answer.";
  }
};

export const cancel = (call: number) => control("cancel", { call: String(call) });
export const reconnect = (server: string) => control("reconnect", { server, now: "true" });

/** Ends when the stream does, and fails when it falls silent. EventSource could not send the token. */
async function* statuses(stop: AbortSignal): AsyncGenerator<Status> {
  const silence = new AbortController();
  const startWatch = () => setTimeout(() => silence.abort(), timeoutMillis);
  let watch = startWatch();

  const signal = AbortSignal.any([stop, silence.signal]);
  const { body } = await request("/status/events", { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";

  for (let chunk = await reader?.read(); chunk?.done === false; chunk = await reader?.read()) {
    clearTimeout(watch);
    watch = startWatch();
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    const latest = lines.findLast((line) => line.startsWith("data: "));
    if (latest !== undefined) yield JSON.parse(latest.slice("data: ".length));
  }
}

type Connection =
  | { readonly name: "connecting" | "live" | "gone" }
  | { readonly name: "locked"; readonly wasRejected: boolean }
  | { readonly name: "refused"; readonly message: string };

const retryMillis = 1_000;
const tickMillis = 250;

const connectionAfter = (error: unknown): Connection => {
  if (!(error instanceof Refusal)) return { name: "gone" };
  return error.status === 401
    ? { name: "locked", wasRejected: token.get() !== null }
    : { name: "refused", message: error.message };
};

const follow = async (
  stop: AbortSignal,
  onStatus: (status: Status) => void,
  onLoss: (connection: Connection) => void,
) => {
  while (!stop.aborted) {
    let loss: Connection = { name: "gone" };
    try {
      for await (const status of statuses(stop)) onStatus(status);
    } catch (error) {
      loss = connectionAfter(error);
    }
    if (stop.aborted) return;
    onLoss(loss);
    if (loss.name === "locked") return;
    await new Promise((resolve) => setTimeout(resolve, retryMillis));
  }
};

/** The value of `read`, which is read again whenever `target` fires `event`. */
export const useWatched = <Value>(target: EventTarget, event: string, read: () => Value) => {
  const [value, setValue] = useState(read);
  useEffect(() => {
    const update = () => setValue(read());
    update();
    target.addEventListener(event, update);
    return () => target.removeEventListener(event, update);
  }, []);
  return value;
};

export const useLive = () => {
  const [connection, setConnection] = useState<Connection>({ name: "connecting" });
  const [heard, setHeard] = useState<{ status: Status; skew: number }>();
  const [localNow, setLocalNow] = useState(0);
  const [unlockings, setUnlockings] = useState(0);
  // A hidden tab closes its stream: a browser has only six connections for all tabs of a site.
  const isVisible = useWatched(document, "visibilitychange", () => !document.hidden);

  useEffect(() => {
    if (!isVisible) return;
    const stop = new AbortController();
    const onStatus = (status: Status) => {
      const arrival = Date.now();
      setConnection({ name: "live" });
      setHeard({ status, skew: status.now - arrival });
      setLocalNow(arrival);
    };
    void follow(stop.signal, onStatus, setConnection);
    return () => stop.abort();
  }, [isVisible, unlockings]);

  useEffect(() => {
    if (!isVisible || connection.name !== "live") return;
    const timer = setInterval(() => setLocalNow(Date.now()), tickMillis);
    return () => clearInterval(timer);
  }, [isVisible, connection.name]);

  // Asked for while the service runs, since they are needed once it has stopped.
  const [commands, setCommands] = useState<Commands>();
  useEffect(() => {
    if (connection.name !== "live") return;
    request("/commands", {})
      .then(async (response) => setCommands(await response.json()))
      .catch(() => setCommands(undefined));
  }, [connection.name]);

  const unlock = (entered: string) => {
    token.set(entered);
    setUnlockings(unlockings + 1);
  };

  /** `now` is by the service's clock, and stops while the service does not answer. */
  return {
    connection,
    status: heard?.status,
    now: localNow + (heard?.skew ?? 0),
    commands,
    unlock,
  };
};
