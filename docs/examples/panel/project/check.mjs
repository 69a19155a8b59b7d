// The sample project's test. It takes its time, so that there is live output to watch.
import { setTimeout } from "node:timers/promises";
import { greet } from "./greet.mjs";

for (const name of ["Oslo", "Lima", "Pune"]) {
  const isRight = greet(name) === `Hello, ${name}!`;
  console.log(`${isRight ? "ok" : "FAILED"}: greet("${name}") gives "${greet(name)}"`);
  await setTimeout(1500);
}
