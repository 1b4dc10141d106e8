// Set HANDOFF_URL and HANDOFF_TOKEN, then: npm install && npm run build && npm start
import createClient from "openapi-fetch";
import type { paths } from "./gateway.js";

const gateway = createClient<paths>({
  baseUrl: process.env.HANDOFF_URL,
  headers: { Authorization: `Bearer ${process.env.HANDOFF_TOKEN}` },
});

// With the same idempotency key, running this again follows the same task and buys nothing.
let reply = await gateway.POST("/v1/tasks", {
  params: { header: { "Idempotency-Key": "harbour-bakery-hours" } },
  body: {
    goal: "Confirm that a bakery still trades",
    reason: "checkpoint_stall",
    last_verified: "directory entry parsed",
    tried: ["loaded its site twice"],
    ask: "Write down the opening hours of Harbour Bakery, 3 Quay Street",
    accept_if: "The hours are in the note",
    deadline_hours: 48,
    spend_cap_pence: 1500,
    payout_pence: 650,
    checks: [{ type: "text", min_chars: 10 }],
  },
});

while (reply.data && !reply.data.outcome) {
  reply = await gateway.GET("/v1/tasks/{task_id}", {
    params: { path: { task_id: reply.data.id }, query: { wait: 60 } },
  });
}

const outcome = reply.data?.outcome;
if (!outcome) throw new Error(reply.error?.error?.message ?? `HTTP ${reply.response.status}`);
console.log(outcome.status, outcome.verified, outcome.paid_pence);
