// Node loads this before any program that a check starts. If the program is jest or vitest, this adds options that make
// it report each test, and writes the results as _clew_results.py does.
"use strict";
const fs = require("fs");
const path = require("path");

const folder = process.env.CLEW_RESULTS;
const root = process.env.CLEW_ROOT;
const JEST = /\/(jest(-cli)?\/bin\/jest|(react-scripts|craco)\/(dist\/)?scripts\/test)\.js$/;
const VITEST = /\/vitest\/vitest\.mjs$/;
const RUNS_NO_TEST = /^(-v|-h|--version|--help|--listTests|--showConfig|--clearCache|--init|list|bench|init)$/;

function record(files) {
  const lines = [];
  for (const each of files) {
    const file = path.relative(root, fs.realpathSync(each.testFilePath || each.name));
    const add = (name, outcome, output) =>
      lines.push(JSON.stringify({ name, outcome, file, group: file, output: output.slice(0, 4000) }) + "\n");
    const tests = each.testResults || each.assertionResults;
    for (const test of tests) {
      const outcome = test.status === "passed" || test.status === "failed" ? test.status : "skipped";
      add(`${file}::${test.fullName.trim()}`, outcome, (test.failureMessages || []).join("\n"));
    }
    const failed = each.testExecError || each.status === "failed";
    if (failed && !tests.some((test) => test.status === "failed")) {
      add(file, "failed", each.failureMessage || each.message || "");
    }
  }
  fs.appendFileSync(path.join(folder, `node-${process.pid}.jsonl`), lines.join(""));
}

// The test files to run, or null for all.
function only() {
  const list = path.join(folder, "only");
  return fs.existsSync(list) ? fs.readFileSync(list, "utf8").split("\0").map((file) => path.join(root, file)) : null;
}

// Stopping at the first failure would hide the other results, and watching for changes would never end.
function toRunOnce(words) {
  const isBail = (word) => /^(-b|--bail(=.*)?)$/.test(word);
  const isWatch = (word) => /^--watch(All)?(=true)?$/.test(word) || (word === "-w" && VITEST.test(program));
  return words
    .filter((word, at) => !isWatch(word) && !isBail(word) && !(isBail(words[at - 1]) && /^\d+$/.test(word)))
    .map((word, at) => (at === 0 && /^(watch|dev)$/.test(word) && VITEST.test(program) ? "run" : word));
}

function jestOptions(words) {
  const options = ["--bail=0", `--testResultsProcessor=${__filename}`];
  // react-scripts watches unless it is told this.
  if (!words.some((word) => word.startsWith("--watchAll"))) options.push("--watchAll=false");
  const files = only();
  if (!files) return options;
  const wanted = files.map((file) => file.replace(/[^\w/]/g, (character) => `[${character.replace(/[\\\]^]/, "\\$&")}]`));
  return [...options, "--passWithNoTests", `--testPathIgnorePatterns=^(?!(${wanted.join("|")})$)`];
}

function vitestOptions(words) {
  if (words.some((word) => /^--outputFile(\.json)?(=|$)|^(--reporter=)?json$/.test(word))) return [];
  const report = path.join(folder, `vitest-${process.pid}.json`);
  process.on("exit", () => fs.existsSync(report) && record(JSON.parse(fs.readFileSync(report, "utf8")).testResults));
  const usual = words.some((word) => word.startsWith("--reporter")) ? [] : ["--reporter=default"];
  const chosen = only() ? [...only(), ...(words.includes("--passWithNoTests") ? [] : ["--passWithNoTests"])] : [];
  return [...usual, "--reporter=json", `--outputFile.json=${report}`, "--bail=0", ...chosen];
}

const program = folder && fs.existsSync(process.argv[1] || "") ? fs.realpathSync(process.argv[1]) : "";
const words = process.argv.slice(2);
if ((JEST.test(program) || VITEST.test(program)) && !words.some((word) => RUNS_NO_TEST.test(word))) {
  delete process.env.CLEW_RESULTS; // A runner that one of the project's tests starts is no part of the suite.
  const kept = toRunOnce(words);
  const end = kept.includes("--") ? kept.indexOf("--") : kept.length;
  kept.splice(end, 0, ...(JEST.test(program) ? jestOptions(kept) : vitestOptions(kept)));
  process.argv.splice(2, words.length, ...kept);
  // jest has read them by then. It may run tests in this process, and a test of a command line reads them too.
  if (JEST.test(program)) setImmediate(() => process.argv.splice(2, kept.length, ...words));
}

// jest calls this with its results.
module.exports = (results) => {
  record(results.testResults);
  return results;
};
