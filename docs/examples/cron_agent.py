"""A scheduled agent that pages once and stops when its tool keeps failing. Its tool reads prices.txt."""

import sys
from pathlib import Path

from handoff_sdk import HandoffClient
from handoff_sdk.escalation import AgentSuspended, ErrorRateMonitor

with ErrorRateMonitor(window=4, agent="price-sync", action="escalate") as monitor, HandoffClient() as client:
    try:
        monitor.guard()
        print(Path("prices.txt").read_text())
        monitor.record_success()
    except AgentSuspended as suspended:
        print(suspended.message, file=sys.stderr)
        sys.exit(suspended.exit_status)
    except OSError:
        monitor.record_error()
        sys.exit(1)
    finally:
        # No sweeper runs here. Sending on every run also retries a page that did not get through.
        client.send_alerts()
