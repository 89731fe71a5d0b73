// Native allocation from workers and the thread pool, while the collector and the compilers run.
const { spawnSync } = require("child_process");
const { createHash } = require("crypto");
const { once } = require("events");
const { promisify } = require("util");
const { Worker, isMainThread, parentPort, workerData } = require("worker_threads");
const gzip = promisify(require("zlib").gzip);

async function work(seed) {
    const digest = createHash("sha256");
    for (let round = 0; round < 400; round++) {
        const rows = Array.from({ length: round }, (_, index) => ({ index, seed }));
        digest.update(await gzip(JSON.stringify(rows)));
        digest.update(Buffer.alloc(round * 200, round));
    }
    return digest.digest("hex");
}

async function main() {
    const workers = [1, 2].map((seed) => once(new Worker(__filename, { workerData: seed }), "message"));
    const childStatus = spawnSync("sh", ["-c", "exit 7"]).status;
    console.log(await Promise.all([work(0), ...workers]), childStatus);
}

if (isMainThread) main();
else work(workerData).then((digest) => parentPort.postMessage(digest));
