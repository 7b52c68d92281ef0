// A Redis, real `tenure run` candidates, a console and a browser tab, all of one test's own.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

const TARGET = process.env.CARGO_TARGET_DIR ?? fileURLToPath(new URL("../../target", import.meta.url));
const TENURE = join(TARGET, "debug/tenure");
/** How long a condition may take. Only a failing test waits this long. */
const PATIENCE_MS = 45_000;

/** Starts the Chromium on the PATH. */
export function launch() {
  return chromium.launch({ executablePath: execFileSync("sh", ["-c", "command -v chromium"]).toString().trim() });
}

/**
 * Waits until `probe` gives something.
 * @template T
 * @param {string} what
 * @param {() => T | Promise<T>} probe
 */
export async function until(what, probe) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(30)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`gave up waiting until ${what}`);
}

/** @param {import("node:net").Server} server */
export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return /** @type {import("node:net").AddressInfo} */ (server.address()).port;
}

export class Rig {
  home = mkdtempSync(join(tmpdir(), "tenure-web-"));
  port = 0;
  /** What to undo at the end, last first. @type {(() => unknown)[]} */
  undo = [() => rmSync(this.home, { recursive: true })];

  /**
   * @param {import("node:test").TestContext} test
   * @param {import("playwright-core").Browser} browser
   */
  constructor(test, browser) {
    this.browser = browser;
    test.after(async () => {
      /** @type {unknown[]} */
      const failures = [];
      for (const step of this.undo.reverse())
        await Promise.resolve()
          .then(step)
          .catch((error) => failures.push(error));
      if (failures[0]) throw failures[0];
    });
  }

  get env() {
    const settings = { TENURE_REDIS: `redis://127.0.0.1:${this.port}`, TENURE_MAX_LEASE: "60s" };
    return { PATH: process.env.PATH, USER: "oncall", TMPDIR: this.home, ...settings };
  }

  /**
   * Starts a process, and waits until its output matches.
   * @param {string[]} line
   * @param {RegExp} ready
   */
  async start([program = "", ...words], ready) {
    const child = spawn(program, words, { env: this.env, cwd: this.home, stdio: ["ignore", "pipe", "pipe"] });
    const exited = once(child, "exit");
    const stop = () => (child.kill("SIGCONT"), child.kill(), exited);
    this.undo.push(stop);
    let log = "";
    for (const output of [child.stdout, child.stderr]) output.on("data", (text) => (log += text));
    const [match] = await until(
      `${words[0]} prints ${ready}`,
      () => (assert.equal(child.exitCode, null, log), ready.exec(log)),
    );
    return { child, stop, match };
  }

  /** Starts Redis, on the same port each time. */
  async redis(namespaces = ["default"]) {
    const probe = createServer();
    this.port ||= await listen(probe);
    probe.close();
    const line = [
      process.env.REDIS_SERVER ?? "redis-server",
      "--port",
      `${this.port}`,
      "--bind",
      "127.0.0.1",
      "--save",
      "",
    ];
    const redis = await this.start(line, /ready to accept/i);
    await Promise.all(namespaces.map((namespace) => this.verb("init", "-n", namespace)));
    return redis;
  }

  /** @param {...string} words */
  async verb(...words) {
    return (await promisify(execFile)(TENURE, words, { env: this.env })).stdout;
  }

  /**
   * Starts a candidate whose work is the demo's, which notes when it is alive. No test waits for its lease to end.
   * @param {string} id
   */
  candidate(id, name = "billing", namespace = "default") {
    mkdirSync(join(this.home, "journal"), { recursive: true });
    const flags = ["-n", namespace, "--name", name, "--id", id, "--lease", "60s"];
    const work = /^\w+$/.test(id) && name === "billing" ? [TENURE, "demo", "work", "journal"] : ["sleep", "600"];
    return this.start([TENURE, "run", ...flags, "--", ...work], /leading|standing by|paused/);
  }

  /** Each leadership by the work's own notes, oldest first. */
  spans() {
    const spans = readdirSync(join(this.home, "journal")).map((file) => {
      const [id, token] = file.split(" ");
      const [first = NaN, last = NaN] = readFileSync(join(this.home, "journal", file), "utf8")
        .split(" ")
        .map(Number);
      return { id, token: Number(token), first, last };
    });
    return spans.filter(({ last }) => last).sort((a, b) => a.first - b.first);
  }

  /** Starts a console, or the demo with one. Its `match` is the link. */
  console(words = ["console", "--http", "127.0.0.1:0"]) {
    return this.start([TENURE, ...words], /http:\S+#token=\w{48}/);
  }

  /**
   * Opens a tab. The test fails if the page throws, or loads anything from elsewhere.
   * @param {string} link
   * @param {import("playwright-core").BrowserContextOptions} options
   */
  async open(link, options = {}) {
    const page = await this.browser.newPage(options);
    /** @type {unknown[]} */
    const faults = [];
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => faults.push(error));
    page.on("console", (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(new URL(link).origin) || faults.push(request.url()));
    this.undo.push(() =>
      page
        .context()
        .close()
        .then(() => assert.deepEqual(faults, [])),
    );
    await page.goto(link);
    return page;
  }
}
