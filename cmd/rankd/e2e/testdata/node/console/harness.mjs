// This file starts what the browser scenarios need: servers, proxies and pages, all on loopback.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import Redis from "ioredis";
import { chromium } from "playwright-core";

const setup = JSON.parse(process.argv[2]);
const waitMilliseconds = 60_000;

export const takePort = () => setup.Ports.pop();

const children = new Set();
process.on("exit", () => children.forEach((child) => child.kill("SIGKILL")));

export async function eventually(what, holds) {
  for (const deadline = Date.now() + waitMilliseconds; !(await holds()); await sleep(50)) {
    if (Date.now() > deadline) throw new Error(`timed out waiting until ${what}`);
  }
}

export class Server {
  port = takePort();
  httpPort = takePort();
  url = `http://127.0.0.1:${this.httpPort}/`;

  constructor(...flags) {
    this.flags = ["--port", this.port, "--http-addr", `127.0.0.1:${this.httpPort}`, "--dir", `${setup.Dir}/${this.port}`, ...flags];
  }

  async start(awaitedRoute = "readyz") {
    this.child = spawn(setup.Rankd, this.flags, { stdio: ["ignore", "ignore", "pipe"] });
    children.add(this.child);
    let messages = "";
    this.child.stderr.on("data", (text) => (messages += text));
    await eventually("the server answers", () => {
      if (this.child.exitCode !== null) throw new Error(`rankd did not start: ${messages}`);
      return fetch(this.url + awaitedRoute).then((response) => response.ok, () => false);
    });
    return this;
  }

  async kill() {
    this.child.kill("SIGKILL");
    await once(this.child, "exit");
  }

  connect(options = {}) {
    return new Redis({ host: "127.0.0.1", port: Number(this.port), retryStrategy: null, ...options }).on("error", () => {});
  }
}

export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${server.address().port}`;
}

// startLink relays to a node's port for other nodes, until it is cut.
export async function startLink(port) {
  const sockets = new Set();
  let isCut = false;
  const address = await listen(net.createServer((near) => {
    if (isCut) return near.destroy();
    const far = net.connect(port, "127.0.0.1");
    for (const [from, to] of [[near, far], [far, near]]) {
      sockets.add(from);
      from.on("error", () => {}).on("close", () => to.destroy()).pipe(to);
    }
  }));
  return {
    address,
    heal: () => (isCut = false),
    cut() {
      isCut = true;
      sockets.forEach((socket) => socket.destroy());
    },
  };
}

// startProxy ends TLS, and serves the console both at / and at /ops/rankd/. While `buffers` is set, it
// holds a stream back as a careless proxy would.
export async function startProxy(server) {
  const proxy = { buffers: false };
  const certificate = { cert: readFileSync(setup.CertFile), key: readFileSync(setup.KeyFile) };
  const address = await listen(https.createServer(certificate, (request, response) => {
    const path = request.url.replace(/^\/ops\/rankd\//, "/");
    const upstream = http.request({ host: "127.0.0.1", port: server.httpPort, path, headers: request.headers }, (answer) => {
      if (proxy.buffers && path.startsWith("/api/top")) return;
      answer.on("error", () => response.destroy()).pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    upstream.on("error", () => (response.headersSent ? response.destroy() : response.writeHead(502, { "Content-Type": "text/html" }).end("<h1>Bad Gateway</h1>")));
    response.on("close", () => upstream.destroy());
    upstream.end();
  }));
  return Object.assign(proxy, { url: `https://${address}/` });
}

// All pages share one profile, because each further one costs seconds of CPU time. So do the pages of the address bar.
export const browser = await chromium.launchPersistentContext(`${setup.Dir}/profile`, {
  executablePath: setup.Chromium,
  args: ["--disable-gpu", "--disable-quic", "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI"],
  viewport: { width: 1280, height: 860 },
  ignoreHTTPSErrors: true,
  reducedMotion: "reduce",
});

// faults collects what no page may ever do.
export const faults = [];

export async function openPage(url, { viewport, colorScheme } = {}) {
  const page = await browser.newPage();
  if (viewport) await page.setViewportSize(viewport);
  if (colorScheme) await page.emulateMedia({ colorScheme });
  page.setDefaultTimeout(waitMilliseconds);
  page.base = url.split("#")[0];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(page.base) || faults.push(`a request for ${request.url()}`));
  page.sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  page.lacks = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor({ state: "hidden" });
  page.texts = (selector) => page.locator(selector).allTextContents();
  page.keep = (name) => setup.Screenshots && page.screenshot({ path: `${setup.Screenshots}/${name}.png`, fullPage: true });
  page.signIn = async (user, password) => {
    await page.fill("#user", user);
    await page.fill("#password", password);
    await page.press("#password", "Enter");
  };
  // keepsItsNotice watches the notice over three polls. On a busy machine a server may really fall silent.
  page.keepsItsNotice = async () => {
    await page.evaluate(() => {
      const notice = document.querySelector("#problem");
      window.notices = new Set([notice.textContent]);
      new MutationObserver(() => notices.add(notice.textContent)).observe(notice, { subtree: true, childList: true, characterData: true });
    });
    for (let i = 0; i < 3; i++) await page.waitForRequest(/api\/status/);
    const texts = (await page.evaluate(() => [...notices])).filter((text) => !text.includes("may be frozen"));
    if (texts.length !== 1) faults.push(`the notice changed: ${JSON.stringify(texts)}`);
  };
  await page.goto(url);
  return page;
}
