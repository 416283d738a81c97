// Has Firefox read the views that FOLDER/views.json lists, and prints the cases as browser.cjs does.
// usage: node tests/consumers/firefox.cjs FIREFOX FOLDER
// Playwright cannot drive Debian's Firefox, so a page on loopback reads the others in a frame, and
// posts what it saw. That server is also Firefox's proxy, so nothing reaches the network.
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");
const readPage = require("./read_page.cjs");

const [firefox, folder] = process.argv.slice(2);
const pages = JSON.parse(fs.readFileSync(`${folder}/views.json`, "utf8"));
const TIME_LIMIT = 120000;

async function readAll(pages, readPage) {
  const seen = [];
  for (const { file, views } of pages) {
    const frame = document.body.appendChild(document.createElement("iframe"));
    Object.assign(frame, { width: 1200, height: 900, src: `/${file}` });
    await new Promise((resolve) => (frame.onload = resolve));
    const results = [];
    frame.contentWindow.onerror = (message) => results.push(message);
    for (const { link } of views) results.push(await readPage(frame.contentWindow, link));
    seen.push(results);
    frame.remove();
  }
  return seen;
}

const READER = `<!DOCTYPE html><meta charset="utf-8"><body><script type="module">
  const pages = await (await fetch("/views.json")).json();
  const seen = await (${readAll})(pages, ${readPage}).catch(String);
  fetch("/seen", { method: "POST", body: JSON.stringify(seen) });
</script>`;

function makeProfile(port) {
  const preferences = {
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.http_port": port,
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.ssl_port": port,
    "network.proxy.allow_bypass": false,
    "network.proxy.failover_direct": false,
    "network.dns.disabled": true,
    "network.captive-portal-service.enabled": false,
    "network.connectivity-service.enabled": false,
    "datareporting.policy.dataSubmissionEnabled": false,
    "browser.preonboarding.enabled": false,
  };
  const lines = Object.entries(preferences).map(
    ([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`,
  );
  const profile = fs.mkdtempSync(`${folder}/firefox-`);
  fs.writeFileSync(`${profile}/user.js`, lines.join(""));
  return profile;
}

function judge(seen) {
  return pages.map(({ name, views }, at) => {
    try {
      const expected = views.map((view) => view.expected);
      assert.deepEqual(Array.isArray(seen) ? seen[at] : seen, expected);
      return { name };
    } catch (error) {
      return { name, problem: error.message };
    }
  });
}

const files = new Set(["views.json", ...pages.map(({ file }) => file)]);
const server = http.createServer(async (request, response) => {
  const name = request.url.slice(1);
  response.setHeader("Content-Type", "text/html");
  if (name === "seen") server.emit("seen", await new Response(request).json());
  else if (name === "") response.write(READER);
  else if (files.has(name)) response.write(fs.readFileSync(`${folder}/${name}`));
  else response.statusCode = 404;
  response.end();
});

server.listen(0, "127.0.0.1", () => {
  const { port } = server.address();
  const profile = makeProfile(port);
  const words = ["--headless", "--no-remote", "--profile", profile, `http://127.0.0.1:${port}/`];
  const env = { ...process.env, HOME: profile };
  const browser = spawn(firefox, words, { stdio: "ignore", env });
  let seen = "Firefox gave no answer";
  setTimeout(() => browser.kill(), TIME_LIMIT);
  server.on("seen", (answer) => {
    seen = answer;
    browser.kill();
  });
  browser.on("exit", () => {
    fs.writeFileSync(1, JSON.stringify(judge(seen)));
    process.exit();
  });
});
