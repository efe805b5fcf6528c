// The scenarios share one browser, and run at the same time because they mostly wait.

import assert from "node:assert/strict";
import { boards } from "./boards.mjs";
import { groups } from "./groups.mjs";
import { browser, faults } from "./harness.mjs";
import { cluster, frozenServer } from "./outages.mjs";
import { proxyAndUsers } from "./users.mjs";

setTimeout(() => assert.fail("the scenarios took too long"), 170_000);
const outcomes = await Promise.allSettled([boards, frozenServer, cluster, groups, proxyAndUsers].map((scenario) => scenario()));
await browser.close();
faults.push(...outcomes.filter(({ status }) => status === "rejected").map(({ reason }) => reason.stack));
console.log(faults.length ? faults.join("\n\n") : "passed");
process.exit(faults.length ? 1 : 0);
