// Opens a page and takes some steps: browse.cjs PAGE STEP... It prints what the page shows at first and after each.
// A step is key:KEY, type:TEXT, click:SELECTOR, open:#ADDRESS, width:PIXELS, shot:FILE, back, reload or print.
const puppeteer = require("puppeteer-core");
const [file, ...steps] = process.argv.slice(2);
const SETTLING_MILLISECONDS = 60;
const TYPING_MILLISECONDS = 400;

const look = () => ({
  ...Object.fromEntries([...document.querySelectorAll("body [id]:not(script, a, svg *)")].map((each) => [each.id, each.innerText])),
  colour: document.getElementById("verdict").className,
  marks: [...document.querySelectorAll("mark")].map((mark) => mark.innerText),
  ticks: document.querySelectorAll(".tick").length,
  callsDrawn: [...document.querySelectorAll("svg .call")].map((call) => call.getBoundingClientRect().x),
  address: location.hash,
  images: document.images.length,
  overflows: document.documentElement.scrollWidth > innerWidth,
  dark: document.documentElement.className === "dark",
});

(async () => {
  const browser = await puppeteer.launch({
    executablePath: "/usr/bin/chromium",
    pipe: true,
    args: process.getuid() === 0 ? ["--no-sandbox"] : [],
  });
  const page = await browser.newPage();
  const problems = [];
  page.on("pageerror", (error) => problems.push(String(error)));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith("file:") || problems.push(request.url()));
  await page.setViewport({ width: 1200, height: 1000 });

  const actions = {
    key: (key) => page.keyboard.press(key),
    type: (text) => page.keyboard.type(text),
    click: (selector) => page.click(selector),
    open: (address) => page.goto("about:blank").then(() => page.goto(`file://${file}${address}`)),
    width: (pixels) => page.setViewport({ width: Number(pixels), height: 800 }),
    shot: (path) => page.screenshot({ path, fullPage: true }),
    back: () => page.evaluate(() => history.back()),
    reload: () => page.reload(),
    print: () => page.pdf().then(() => page.emulateMediaType("print")),
  };
  const began = Date.now();
  await page.goto(`file://${file}`);
  const views = [await page.evaluate(look)];
  const milliseconds = Date.now() - began;
  for (const step of steps) {
    const [name, ...rest] = step.split(":");
    await actions[name](rest.join(":"));
    await new Promise((resolve) => setTimeout(resolve, name === "type" ? TYPING_MILLISECONDS : SETTLING_MILLISECONDS));
    views.push(await page.evaluate(look));
  }
  console.log(JSON.stringify({ views, problems, milliseconds }));
  await browser.close();
})();
