import { Ajv2020 } from "ajv/dist/2020.js";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Logger from "effect/Logger";
import * as ManagedRuntime from "effect/ManagedRuntime";
import * as Redacted from "effect/Redacted";
import * as Result from "effect/Result";
import * as Scope from "effect/Scope";
import * as TestClock from "effect/testing/TestClock";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import * as WikiUrl from "../../src/config/WikiUrl.ts";
import * as Json from "../../src/protocol/Json.ts";
import * as WikiUpstream from "../../src/wikijs/WikiUpstream.ts";
import { Wiki } from "../fixtures/wiki/Wiki.ts";

const ajv = new Ajv2020();

/** Every upstream has the same schemas, and compiling one costs more than most tests. */
const validators = new Map();
const validatorFor = ({ name, outputSchema }) =>
  validators.get(name) ?? validators.set(name, ajv.compile(outputSchema)).get(name);

/** The upstream for one test. Its time stands still until `advance` is called. */
export const connect = async (address: string, options = {}) => {
  const url = Result.getOrThrow(WikiUrl.parse(address));
  const runtime = ManagedRuntime.make(Layer.merge(TestClock.layer(), Logger.layer([])));
  onTestFinished(() => runtime.dispose());
  await runtime.runPromise(TestClock.setTime(Date.now()));
  const source = { kind: "wikijs", url, readOnly: false, allowDelete: true, ...options };
  const upstream = await runtime.runPromise(
    Scope.provide(WikiUpstream.make(source), runtime.scope),
  );
  const tools = new Map([...upstream.tools()].map(([name, json]) => [name, Json.decode(json)]));

  const request = async (method, params, key, { signal, ...hooks } = {}) => {
    const caller = { credential: key === undefined ? undefined : Redacted.make(key) };
    const call = {
      method,
      tool: params.name,
      params: Json.members(Json.encode(params)),
      caller,
      ...hooks,
    };
    const reply = await runtime.runPromise(
      Effect.catch(upstream.request(call), ({ reply }) => Effect.succeed(reply)),
      { signal },
    );
    return Json.decode(reply.result ?? reply.error);
  };

  const as = (key: string) => ({
    /** The output of a call that must succeed, and match the tool's schema. */
    call: async (name: string, input = {}, hooks = {}) => {
      const result = await request("tools/call", { name, arguments: input }, key, hooks);
      expect(result.isError, result.content[0].text).toBeUndefined();
      const validate = validatorFor(tools.get(name));
      expect(validate(result.structuredContent), ajv.errorsText(validate.errors)).toBe(true);
      return result.structuredContent;
    },
    /** The message of a call that must fail. */
    fail: async (name: string, input = {}) => {
      const result = await request("tools/call", { name, arguments: input }, key);
      expect(result.isError, result.content[0].text).toBe(true);
      return result.content[0].text;
    },
  });

  const advance = (duration) => runtime.runPromise(TestClock.adjust(duration));
  /** Lets time pass until the calls have settled. */
  const withTime = async <A>(calls: Promise<A>) => {
    const settled = calls.then(
      () => true,
      () => true,
    );
    while (!(await Promise.race([settled, sleep(10)]))) await advance("250 millis");
    return calls;
  };
  return {
    withTime,
    upstream,
    tools,
    request,
    as,
    advance,
    run: (effect) => runtime.runPromise(effect),
  };
};

export const startWiki = async (subPath = "") => {
  const wiki = await Wiki.start(subPath);
  onTestFinished(() => wiki.stop());
  return wiki;
};

export const deployText =
  "# Deploy\n\nRun the zebrafish pipeline.\n\n## Rollback\n\nRevert the tag.\n\n```sh\n# not a heading\nmake rollback\n```\n\n## Checks\n\nSee [home](/en/home) & smile.\n";

/** What an update erases unless it is sent back. */
export const settings = {
  tags: ["ops", "release"],
  isPublished: true,
  publishStartDate: "2020-01-01T00:00:00.000Z",
  publishEndDate: "2999-01-01T00:00:00.000Z",
  scriptCss: "p{color:red}",
  scriptJs: "void 0",
};

/** A small wiki, an upstream in front of it, and a caller with a full key. */
export const setUp = async (options = {}) => {
  const wiki = await startWiki();
  const add = (input) => wiki.store.add(input);
  const pages = {
    home: add({ path: "home", title: "Home", content: "Welcome." }),
    deploy: add({
      path: "ops/deploy",
      title: "Deploy Guide",
      description: "a: b",
      content: deployText,
      ...settings,
    }),
    chinese: add({
      path: "研发/部署",
      title: "生产环境",
      content: "我们使用蓝绿发布来降低风险。数据库迁移必须先执行。",
    }),
    draft: add({
      path: "ops/db/draft",
      content: "Unready zebrafish.",
      tags: ["ops"],
      isPublished: false,
    }),
    translated: add({ path: "ops/deploy", locale: "zh", title: "部署手册", content: "中文版本。" }),
    secret: add({ path: "secret/keys", content: "The zebrafish password.", tags: ["vault"] }),
  };
  const connection = await connect(wiki.url, options);
  return { wiki, pages, ...connection, ...connection.as("FULL") };
};

/** Keeps the wiki from handling the matching requests until `release` is called. */
export const hold = (wiki: Wiki, matches) => {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  onTestFinished(() => release());
  wiki.intercept = (request) => matches(request) && released;
  return release;
};

export const readingKeys = [
  "READ_PAGES",
  "READ_SOURCE",
  "READ_MANAGE",
  "READ_SOURCE_MANAGE",
  "READ_SOURCE_DELETE",
  "WRITER",
  "EDITOR",
  "FULL",
];

export const found = async (caller, query: string, options = {}) =>
  paths((await caller.call("search_pages", { query, ...options })).results);

export const paths = (pages) => pages.map(({ path }) => path);
