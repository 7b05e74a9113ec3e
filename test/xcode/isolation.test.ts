/** Five agents on three workspaces act at random. Each result is checked against what its agent alone would have got. */
import { basename } from "node:path";
import { expect, it } from "vitest";
import { seconds } from "../stdio/support/time.ts";
import { makeRandom } from "../support/random.mjs";
import { originOf } from "../support/simulator.ts";
import { folderOf, serveWorktrees, toolLists } from "./worktrees.ts";

const phones = ["iPhone 17 Pro", "iPhone Air", "iPad Air 13-inch"];
const schemes = {
  Shop: { destinations: phones, testPlans: ["Full", "Smoke"] },
  Widget: { destinations: phones, testPlans: ["Widget"] },
  Watch: {
    destinations: ["Apple Watch Series 11", "Apple Watch Ultra 3"],
    testPlans: ["Watch", "Smoke"],
  },
};

/** The model: an Xcode of the agent's own. */
function ownXcode() {
  const own = { scheme: "Shop", destination: phones[0], testPlans: {}, isChosen: false };
  return {
    owed: () => ({
      scheme: own.scheme,
      destination: own.destination,
      isChosen: own.isChosen,
      testPlan: own.testPlans[own.scheme] ?? schemes[own.scheme].testPlans[0],
    }),
    XcodeSwitchScheme({ schemeName }) {
      const { destinations } = schemes[(own.scheme = schemeName)];
      if (destinations.includes(own.destination)) return;
      Object.assign(own, { destination: destinations[0], isChosen: false });
    },
    XcodeSwitchRunDestination: ({ displayTitle }) =>
      Object.assign(own, { destination: displayTitle, isChosen: true }),
    XcodeSwitchTestPlan: ({ testPlanName }) => (own.testPlans[own.scheme] = testPlanName),
  };
}

const [startSession, install, tap] = ["StartWorkspaceSession", "InstallAndRun", "Synthesize"].map(
  (name) => `DeviceInteraction${name}`,
);

/** What an agent may rightly be told, since others share its workspace or its device. */
const refusals = {
  GetConsoleOutput: /is not yours|Nothing has been launched/,
  StopProject: /is not yours/,
  [startSession]: /one session at a time/,
  [install]: /has lapsed|has ended|has quit|not eligible/,
  [tap]: /has lapsed|has ended|has quit/,
};

function nextCall(random, { scheme }, session) {
  const inSession = [
    [install, { interactionSessionKey: session?.key }],
    [tap, { interactSessionKey: session?.key, interactionCommand: "t 76 500" }],
    [tap, { interactSessionKey: session?.key, interactionCommand: "t 76 500" }],
  ];
  return random.pick([
    ["XcodeSwitchScheme", { schemeName: random.pick(Object.keys(schemes)) }],
    ["XcodeSwitchRunDestination", { displayTitle: random.pick(schemes[scheme].destinations) }],
    ["XcodeSwitchTestPlan", { testPlanName: random.pick(schemes[scheme].testPlans) }],
    ["BuildProject", {}],
    ["RunAllTests", {}],
    ["RunAllTests", {}],
    ["GetTestList", {}],
    ["RunProject", {}],
    ["GetConsoleOutput", {}],
    ["StopProject", {}],
    ...(session ? inSession : [[startSession, { sessionIdentifier: "verify" }]]),
  ]);
}

const seeds = Array.from({ length: Number(process.env.FUZZ_ROUNDS ?? 1) }, (_, index) => index + 1);

it.each(seeds.flatMap((seed) => toolLists.map((list) => [list, seed])))(
  "gives every result to the workspace and selection that were owed, with the %s's tools and seed %i",
  async (list, seed) => {
    const random = makeRandom(seed);
    const cancellation = random.pick(["ignored", "unanswered", "honoured"]);
    const mac = await serveWorktrees(
      {
        cancellation,
        buildMs: 3 * seconds,
        calls: seed % 2 === 0 ? "concurrent" : "serial",
        reconnect: "renumbers",
      },
      { list },
    );
    const { time, simulator, login, cart } = mac;
    const search = simulator.addProject("shop-search", { git: "worktree" });
    for (const project of [login, cart, search]) {
      for (const target of ["WidgetTests", "MacTests"]) project.addTests({ passing: 1 }, target);
    }
    let { xcode } = mac;
    const checked = new Set();
    let checkedOrigins = 0;

    async function join(project) {
      const client = await mac.agentIn(folderOf(project));
      const { message } = (await client.call(mac.listTool)).structuredContent;
      const learned = message
        .split("\n")
        .find((line) => line.endsWith(project.path) && line.includes("windowtab"));
      const names = [undefined, project.path, /: (\S+),/.exec(learned)?.[1]];
      return {
        project,
        client,
        names,
        model: ownXcode(),
        call: undefined,
      };
    }
    const agents = [];
    for (const project of [login, login, cart, search, search]) agents.push(await join(project));

    function start(agent) {
      const [tool, args] = nextCall(random, agent.model.owed(), agent.session);
      const call = agent.client.start(tool, {
        ...args,
        [mac.argument]: random.pick(agent.names),
      });
      agent.call = { ...call, tool, args, result: undefined };
      const started = agent.call;
      void call.outcome.then((result) => (started.result = result));
    }

    function check(agent) {
      const { tool, args, result } = agent.call;
      agent.call = undefined;
      // Cancelled, or cut off by a relaunch. Switches end within a step, so none is ever either.
      if (result instanceof Error) return expect(result.message).toMatch(/abort|Xcode quit/i);
      if (
        /stopped before it finished|already a test running|is not open now/.test(
          result.content[0].text,
        ) &&
        agent.sawRelaunch
      ) {
        return;
      }

      if (result.isError && refusals[tool]?.test(result.content[0].text)) {
        if ([install, tap].includes(tool)) agent.session = undefined;
        return;
      }

      expect(result.isError, result.content[0].text).toBeUndefined();
      if (tool in agent.model) return agent.model[tool](args);
      const { scheme, destination, testPlan, isChosen } = agent.model.owed();
      // While Xcode is closed, the server opens a copy, which picks a model for itself.
      const model = list === "server" && agent.sawRelaunch ? "" : destination.replace("-", " ");
      const own = `${basename(folderOf(agent.project))}: ${model}`;
      const device = isChosen ? destination : expect.stringContaining(own);
      const said = result.structuredContent;
      checked.add(tool);

      if (tool === "RunProject") agent.pid = said.processIdentifier;
      if (tool === install) agent.pid = undefined;
      if (tool === "RunAllTests") expect(said.counts.failed).toBe(0);
      if (tool === startSession) {
        const { name } = simulator.simulators().find(({ udid }) => udid === said.deviceUUID);
        agent.session = { key: said.interactionSessionKey, name };
        return expect(name).toEqual(device);
      }
      if (tool === install) {
        agent.session.isInstalled = true;
        return expect(said.activeDestinationDisplayTitle).toBe(agent.session.name);
      }
      if (tool === tap) {
        const isOwn = agent.session.isInstalled && said.note === undefined;
        return expect(said.hierarchy).toContain(isOwn ? agent.project.path : "Button");
      }
      if (tool === "GetConsoleOutput" || tool === "StopProject") {
        const pid =
          said.processIdentifier ?? Number(/PID: (\d+)/.exec(said.launchSessionInfo)?.[1]);
        const others = agents.filter((other) => other !== agent);
        return expect(others.map((other) => other.pid)).not.toContain(pid);
      }

      const owed = {
        BuildProject: { destination },
        RunAllTests: { destination: device, testPlan },
        RunProject: { destination: device },
        GetTestList: { testPlan },
      };
      expect(originOf(result)).toMatchObject({
        workspace: agent.project.path,
        scheme,
        ...owed[tool],
      });
      checkedOrigins++;
    }

    const hasSeenEnough = () =>
      checkedOrigins > 15 && ["RunAllTests", "RunProject", tap].every((tool) => checked.has(tool));

    for (let step = 0; step < (hasSeenEnough() ? 150 : 1_000); step++) {
      const index = random.pick([0, 1, 2, 3, 4]);
      const agent = agents[index];
      if (random.chance(0.02)) {
        xcode.quit();
        await time.advance(2 * seconds);
        xcode = mac.open(mac.app);
        for (const each of agents) each.sawRelaunch = true;
      } else if (random.chance(0.04)) {
        agent.client.process.hasEnded = true;
        agents[index] = await join(agent.project);
      } else if (agent.call === undefined) {
        start(agent);
      } else if (random.chance(0.2) && !(agent.call.tool in agent.model)) {
        agent.call.cancel();
      }
      await time.advance(random.pick([0, 300, 1_500]));
      for (const each of agents) if (each.call?.result !== undefined) check(each);
    }
    expect(hasSeenEnough()).toBe(true);
  },
);
