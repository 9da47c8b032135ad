"""Bills each customer on the last day of the month, at 03:00 their time, through a year of fake time.

The service is down for the whole of spring, and one card is declined in July.
"""

import sys
import tempfile
from datetime import datetime, timedelta, timezone
from pathlib import Path

import libtimewheel as tw

CUSTOMERS = {"ada": "Europe/London", "kenji": "Asia/Tokyo", "maya": "America/Chicago"}

now = datetime(2028, 1, 1, 12, tzinfo=timezone.utc)
declined = {("maya", 7)}
# A real shop would have a unique index on these, since a crash can deliver an occurrence twice.
invoices: set[tuple[str, datetime]] = set()


def bill(message: tw.Message) -> None:
    if (message.series_id, message.due.month) in declined:
        raise tw.GiveUp("the card was declined")
    invoices.add((message.series_id, message.due))


def run_service(file: Path) -> None:
    with tw.DelayQueue(file, "billing", clock=lambda: now) as queue:
        # Every replica does this at each start. After the first, it changes nothing.
        for customer, zone in CUSTOMERS.items():
            queue.put(customer, b"plan=pro", cron="0 3 L * *", timezone=zone)
        queue.consume_due(bill)  # A real service calls `consume`, and stays.


with tempfile.TemporaryDirectory() as folder:
    file = Path(folder, "timers.db")
    while now < datetime(2029, 1, 7, tzinfo=timezone.utc):
        if now.month not in (3, 4, 5):
            run_service(file)
        now += timedelta(weeks=1)
    print(f"{len(invoices)} invoices in a year, those of the spring included")

    declined.clear()
    with tw.DelayQueue(file, "billing", clock=lambda: now) as queue:
        print("with a new card, trying again:", [it.id for it in queue.dead_letters()])
        queue.requeue_dead()
    run_service(file)

if len(invoices) != 12 * len(CUSTOMERS):
    sys.exit(f"the books are wrong: {sorted(invoices)}")
print("every customer has 12 invoices")
