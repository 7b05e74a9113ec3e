// Preloaded into the service, so that it finds its callers as it does on macOS: with lsof and ps.
Object.defineProperty(process, "platform", { value: "darwin" });
