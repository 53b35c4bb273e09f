// Opens a page, presses some keys, and prints what it then shows: browse.cjs PAGE SCREENSHOT KEY...
const puppeteer = require("puppeteer-core");
const [file, screenshot, ...keys] = process.argv.slice(2);

(async () => {
  const browser = await puppeteer.launch({ executablePath: "/usr/bin/chromium", pipe: true, args: ["--no-sandbox"] });
  const page = await browser.newPage();
  const problems = [];
  page.on("pageerror", (error) => problems.push(String(error)));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith("file:") || problems.push(request.url()));
  await page.setViewport({ width: 1200, height: 1000 });
  const began = Date.now();
  await page.goto(`file://${file}`);
  for (const key of keys) await (key.startsWith("#") ? page.click(key) : page.keyboard.press(key));
  const seen = await page.evaluate(() => ({
    ...Object.fromEntries(["verdict", "findings", "actions", "said", "did"].map((id) => [id, document.getElementById(id).innerText])),
    mark: document.querySelector("mark")?.innerText,
    images: document.images.length,
    dark: document.documentElement.className === "dark",
  }));
  console.log(JSON.stringify({ ...seen, problems, milliseconds: Date.now() - began }));
  await page.screenshot({ path: screenshot });
  await browser.close();
})();
