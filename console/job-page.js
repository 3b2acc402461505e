// One job: its state and what needs attention, above tabs for the rest.
import { jobApi } from "./api.js";
import { h, patch } from "./dom.js";
import { counted, dateTime, duration, words } from "./format.js";
import { actionButtons } from "./job-actions.js";
import { billTab } from "./job-bill.js";
import { detailsTab } from "./job-details.js";
import { createJobLoader } from "./job-loader.js";
import { messagesTab } from "./job-messages.js";
import { overviewTab } from "./job-overview.js";
import { snapshotsTab } from "./job-snapshots.js";
import { hasEnded, isIn, isStream, lifeOf } from "./job-state.js";
import { watch } from "./live.js";
import { remember } from "./route.js";
import { tabList } from "./tabs.js";
import * as ui from "./widgets.js";
/** @import { JobData } from "./job-loader.js" */
/** @import { Visit } from "./main.js" */

/** @typedef {Visit & {api: import("./api.js").JobApi, current: () => JobData}} JobVisit */
/** @typedef {(visit: JobVisit) => {element: HTMLElement, show: (data: JobData) => void}} Tab */

/** @type {Record<string, Tab>} */
const TABS = {
  Overview: overviewTab,
  Messages: messagesTab,
  Bill: billTab,
  Snapshots: snapshotsTab,
  Details: detailsTab,
};

const LIMIT_MET = /^The job has (reached its max_cost|run for its max_workflow_runtime)/;

/** @param {JobData} data */
function summary({ job, bill, periods }) {
  const { startMs, endMs } = lifeOf(job, Date.now());
  const status = periods.at(-1)?.status ?? "Disabled";
  return ui.facts(
    [
      ["State", ui.stateBadge(job.currentState)],
      ["Type", words(job.type)],
      [
        "High availability",
        status === "Disabled" ? status : hasEnded(job) ? "Was enabled" : ui.badge(status),
      ],
      ["Region", job.location],
      ["Created", dateTime(startMs)],
      ["Duration", duration(endMs - startMs)],
      [hasEnded(job) ? "Cost" : "Cost so far", ui.cost(bill.totalCost, bill.currency)],
    ],
    "facts card",
  );
}

/** @param {import("./types.js").Metric[]} metrics */
function lateRows(metrics) {
  const steps = metrics
    .filter(({ name }) => name.name === "DroppedDueToLateness" && !name.context?.tentative)
    .map(({ name, scalar }) => ({ step: name.context?.step, rows: scalar ?? 0 }))
    .filter(({ rows }) => rows > 0);
  const total = steps.reduce((sum, { rows }) => sum + rows, 0);
  const each = steps.map(({ step, rows }) => `${counted(rows, "row")} at ${step}`).join(", ");
  return (
    total > 0 &&
    ui.callout(
      "warn",
      counted(total, "late row"),
      `Their windows had closed: ${each}. The job's messages say where they are kept.`,
    )
  );
}

/** @param {JobData} data */
function warnings({ job, messages, metrics, advice }) {
  const errors = messages.filter(
    ({ messageImportance }) => messageImportance === "JOB_MESSAGE_ERROR",
  );
  const latest = errors.at(-1);
  const limit = messages.findLast(
    ({ messageImportance, messageText }) =>
      messageImportance === "JOB_MESSAGE_WARNING" && LIMIT_MET.test(messageText),
  );
  return [
    limit && ui.callout("warn", `Stopped at its limit, ${dateTime(limit.time)}`, limit.messageText),
    latest && isIn(job, "FAILED") && ui.callout("bad", "The job failed", latest.messageText),
    latest &&
      !hasEnded(job) &&
      ui.callout("bad", `Latest error, ${dateTime(latest.time)}`, latest.messageText),
    lateRows(metrics),
    ...advice.map(({ bottleneck, text }) =>
      ui.callout("warn", `Bottleneck: ${words(bottleneck).toLowerCase()}`, text),
    ),
  ];
}

/** The tabs, of which only the open one does any work. @param {JobVisit} visit */
function createTabs(visit) {
  const names = Object.keys(TABS).filter(
    (name) => name !== "Snapshots" || isStream(visit.current().job),
  );
  const panel = h("div");
  let opening = new AbortController();
  /** @type {ReturnType<Tab>} */
  let tab;
  visit.signal.addEventListener("abort", () => opening.abort());
  const list = tabList(names, visit.route.query.tab, panel, (name) => {
    opening.abort();
    opening = new AbortController();
    remember(visit.route, { tab: name === names[0] ? undefined : name });
    tab = TABS[name]({ ...visit, signal: opening.signal });
    panel.replaceChildren(tab.element);
    tab.show(visit.current());
  });
  return { elements: [list, panel], show: () => tab.show(visit.current()) };
}

/** @param {Visit} visit */
export function jobPage(visit) {
  const [region = "", id = ""] = visit.route.rest;
  const api = jobApi(visit.route.project, region, id);
  const top = h("div", { class: "stack" }, ui.loading());
  const notice = h("div", { role: "status" });
  const page = h("div", { class: "stack" }, top, notice);
  /** @type {JobData} */
  let latest;
  /** @type {ReturnType<typeof createTabs> | undefined} */
  let tabs;

  /** @param {string} action */
  function afterAction(action) {
    patch(
      notice,
      action === "Snapshot" &&
        ui.callout("good", "The snapshot is ready", "It is listed under Snapshots."),
    );
    refresh();
  }

  const refresh = watch({
    signal: visit.signal,
    everyMs: 2000,
    load: createJobLoader(api),
    show(data) {
      const { job } = (latest = data);
      const actions = visit.session.mayChange ? actionButtons(job, api, afterAction) : [];
      document.title = `${job.name} · Millrace`;
      patch(top, ui.pageHeading(job.name, job.id, ...actions), summary(data), warnings(data));
      if (tabs) tabs.show();
      else page.append(...(tabs = createTabs({ ...visit, api, current: () => latest })).elements);
      return hasEnded(job) ? "final" : undefined;
    },
    refused: (error) => patch(top, ui.errorState(error, refresh)),
  });
  return page;
}
