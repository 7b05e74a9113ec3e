/** Five agents on three workspaces act at random. Each result is checked against what its agent alone would have got. */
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
  const own = { scheme: "Shop", destination: phones[0], testPlans: {} };
  return {
    owed: () => ({
      scheme: own.scheme,
      destination: own.destination,
      testPlan: own.testPlans[own.scheme] ?? schemes[own.scheme].testPlans[0],
    }),
    XcodeSwitchScheme({ schemeName }) {
      const { destinations } = schemes[(own.scheme = schemeName)];
      if (!destinations.includes(own.destination)) own.destination = destinations[0];
    },
    XcodeSwitchRunDestination: ({ displayTitle }) => (own.destination = displayTitle),
    XcodeSwitchTestPlan: ({ testPlanName }) => (own.testPlans[own.scheme] = testPlanName),
  };
}

function nextCall(random, { scheme }) {
  return random.pick([
    ["XcodeSwitchScheme", { schemeName: random.pick(Object.keys(schemes)) }],
    ["XcodeSwitchRunDestination", { displayTitle: random.pick(schemes[scheme].destinations) }],
    ["XcodeSwitchTestPlan", { testPlanName: random.pick(schemes[scheme].testPlans) }],
    ["BuildProject", {}],
    ["RunAllTests", {}],
    ["RunAllTests", {}],
    ["GetTestList", {}],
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
    let checked = 0;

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
      const [tool, args] = nextCall(random, agent.model.owed());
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
        /stopped before it finished|already a test running/.test(result.content[0].text) &&
        agent.sawRelaunch
      ) {
        return;
      }

      expect(result.isError, result.content[0].text).toBeUndefined();
      if (tool in agent.model) return agent.model[tool](args);
      const { scheme, destination, testPlan } = agent.model.owed();
      const owed = {
        BuildProject: { destination },
        RunAllTests: { destination, testPlan },
        GetTestList: { testPlan },
      };
      expect(originOf(result)).toMatchObject({
        workspace: agent.project.path,
        scheme,
        ...owed[tool],
      });
      checked++;
    }

    for (let step = 0; step < 150; step++) {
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
    expect(checked).toBeGreaterThan(15);
  },
);
