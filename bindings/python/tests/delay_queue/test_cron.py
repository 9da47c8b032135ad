"""The times that a cron rule names."""

import calendar
import itertools
import random
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim, CronSimError

import libtimewheel as tw

BERLIN, LOS_ANGELES = "Europe/Berlin", "America/Los_Angeles"


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=timezone.utc)


def following(cron, moment, count):
    return [moment := cron.next_after(moment) for _ in range(count)]


CASES = """
30 * * * *       | Europe/Helsinki     | 2027-10-31 00:00    | 2027-10-31 00:30, 2027-10-31 01:30, 2027-10-31 02:30
30 * * * *       | Europe/Helsinki     | 2027-03-28 00:00    | 2027-03-28 00:30, 2027-03-28 01:30
0 0 * * *        | America/Los_Angeles | 2027-03-14 08:00:07 | 2027-03-15 07:00
30 2 * * *       | Europe/Berlin       | 2027-03-27 12:00    | 2027-03-28 01:00, 2027-03-29 00:30
30 2 * * *       | Europe/Berlin       | 2027-10-30 12:00    | 2027-10-31 00:30, 2027-11-01 01:30
30 2 * * *       | Europe/Berlin       | 2027-10-31 01:10    | 2027-11-01 01:30
*/30 2 * * *     | Europe/Berlin       | 2027-03-27 12:00    | 2027-03-28 01:00, 2027-03-29 00:00
*/30 2 * * *     | Europe/Berlin       | 2027-10-30 12:00    | 2027-10-31 00:00, 2027-10-31 00:30, 2027-11-01 01:00
0 2,3 * * *      | Europe/Berlin       | 2027-03-27 12:00    | 2027-03-28 01:00, 2027-03-29 00:00
@hourly          | Europe/Berlin       | 2027-10-30 23:30    | 2027-10-31 00:00, 2027-10-31 01:00, 2027-10-31 02:00
@Daily           | america/santiago    | 2027-09-04 12:00    | 2027-09-05 04:00, 2027-09-06 03:00
0 */17 * * *     | America/Santiago    | 2027-09-04 22:00    | 2027-09-05 20:00
0 12 * * *       | Pacific/Apia        | 2011-12-29 23:00    | 2011-12-30 10:00, 2011-12-30 22:00
30 23 * * SAT    | America/Nuuk        | 2027-03-27 12:00    | 2027-03-28 01:00, 2027-04-04 00:30
0 0 31 * *       | UTC                 | 2027-01-31 00:00    | 2027-03-31 00:00
0 3 L * *        | UTC                 | 2028-02-01 00:00    | 2028-02-29 03:00
0 0 29 2 *       | UTC                 | 2096-03-01 00:00    | 2104-02-29 00:00
0 0 13 * FRI     | UTC                 | 2027-01-09 00:00    | 2027-01-13 00:00, 2027-01-15 00:00
0 0 */2 * fri    | UTC                 | 2027-01-01 00:00    | 2027-01-15 00:00, 2027-01-29 00:00
0  0 ? jan 5l    | utc                 | 2027-01-01 00:00    | 2027-01-29 00:00, 2028-01-28 00:00
0 0 ? * MON#2    | UTC                 | 2027-01-01 00:00    | 2027-01-11 00:00, 2027-02-08 00:00
5/20 0 0 * * ?   | UTC                 | 2027-01-01 00:00:05 | 2027-01-01 00:00:25, 2027-01-01 00:00:45
0 0 * * SAT-SUN  | UTC                 | 2027-01-01 00:00    | 2027-01-02 00:00, 2027-01-03 00:00, 2027-01-09 00:00
"""


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_dates_that_are_easy_to_get_wrong(case):
    rule, zone, after, expected = map(str.strip, case.split("|"))
    expected = [utc(text) for text in expected.split(", ")]
    assert following(tw.Cron(rule, zone), utc(after), len(expected)) == expected


@pytest.mark.parametrize("day", [1, 2, 15, 28, 30, 31])
def test_w_is_the_nearest_weekday_of_the_same_month(day):
    expected = []
    for year, month in itertools.product(range(2027, 2034), range(1, 13)):
        days = range(1, calendar.monthrange(year, month)[1] + 1)
        weekdays = [it for it in days if calendar.weekday(year, month, it) < 5]
        if day in days:
            nearest = min(weekdays, key=lambda it: abs(it - day))
            expected.append(datetime(year, month, nearest, tzinfo=timezone.utc))
    cron = tw.Cron(f"0 0 {day}W * *")
    assert following(cron, utc("2026-12-31 12:00"), len(expected)) == expected


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("60 * * * *", "its minute"),
        ("60 * * * * *", "its second"),
        ("0 24 * * *", "its hour"),
        ("0 0 0 * *", "its day of month"),
        ("0 0 * 13 *", "its month"),
        ("0 0 * JANUARY *", "its month"),
        ("0 0 * * 8", "its day of week"),
        ("0 0 * * MON#6", "its day of week"),
        ("*/0 * * * *", "its minute"),
        ("9-3 * * * *", "its minute.*wraps"),
        ("*/90 * * * *", "its minute.*every"),
        ("1,,2 * * * *", "its minute"),
        ("٣ * * * *", "its minute"),
        ("0 0 30 2 *", "never matches: its day of month"),
        ("0 0 * *", "has 4"),
        ("0 0 0 * * * 2027", "has 7"),
        ("", "has 0"),
        ("@reboot", "@daily"),
        ("1," * 600 + "1 * * * *", "over the limit"),
    ],
)
def test_a_bad_rule_names_its_field(rule, cause):
    with pytest.raises(ValueError, match=cause):
        tw.Cron(rule)


@pytest.mark.parametrize(
    "zone",
    ["Mars/Olympus", "", "localtime", "../etc/passwd", "+02:00", "Etc/Unknown"]
    + [timezone(timedelta(hours=2))],
)
def test_an_unknown_zone_is_refused(zone):
    with pytest.raises(ValueError, match="timezone"):
        tw.Cron("@daily", zone)


def test_the_ends_of_time():
    cron = tw.Cron("@yearly", ZoneInfo(BERLIN))
    assert cron.next_after(utc("2255-02-01 00:00")) is None
    assert cron.next_after(utc("1900-01-01 00:00")) == utc("1970-12-31 23:00")
    with pytest.raises(ValueError, match="naive|aware"):
        cron.next_after(datetime(2027, 1, 1))


def random_field(choose, least, most, names=()):
    def value(number):
        return names[number - least] if names and choose.random() < 0.3 else number

    def part():
        low, high = sorted(choose.sample(range(least, most + 1), 2))
        span = f"{value(low)}-{value(high)}"
        return choose.choice([f"{value(low)}", span, f"{span}/{choose.randint(2, 5)}"])

    listed = ",".join(part() for _ in range(choose.randint(1, 3)))
    return choose.choice(["*", f"*/{choose.randint(2, most)}", listed, listed])


def random_rule(choose):
    months = [name.upper() for name in calendar.month_abbr[1:]]
    weekdays = "sun mon tue wed thu fri sat".split()
    nth = f"{choose.randint(0, 6)}{choose.choice(['L', '#1', '#3', '#5'])}"
    hour = random_field(choose, 0, 23)
    minute = random_field(choose, 0, 59)
    # Vixie cron takes these for no time of day, and may skip or repeat them. We run each once.
    if minute.startswith("*") and not hour.startswith("*"):
        minute = minute.replace("*", "0-59")
    day = choose.choice(["*", "*", "L", "LW", *[random_field(choose, 1, 31)] * 2])
    month = choose.choice(["*", "*", random_field(choose, 1, 12, months)])
    weekday = choose.choice(["*", "*", nth, random_field(choose, 0, 6, weekdays)])
    return f"{minute} {hour} {day} {month} {weekday}"


NO_MIDNIGHT = utc("2027-09-05 04:00")
CHANGES = {
    BERLIN: ["2027-03-28 01:00", "2027-10-31 01:00"],
    LOS_ANGELES: ["2027-03-14 10:00", "2027-11-07 09:00"],
    "America/Santiago": ["2027-04-04 03:00", "2027-09-05 04:00"],
    "Asia/Kathmandu": ["2027-12-31 18:15", "2028-02-29 18:15"],
}


def test_thousands_of_rules_agree_with_another_implementation():
    choose, compared = random.Random(19), 0
    for _ in range(4000):
        rule, zone = random_rule(choose), choose.choice([*CHANGES])
        before = timedelta(minutes=choose.randint(0, choose.choice([90, 3000])))
        after = utc(choose.choice(CHANGES[zone])) - before
        try:
            theirs = CronSim(rule, after.astimezone(ZoneInfo(zone)))
        except CronSimError:
            continue
        expected = [it.astimezone(timezone.utc) for it in itertools.islice(theirs, 4)]
        # It takes 01:00 for midnight on the day that has none, though the rule's hours leave out 1.
        if expected and not (
            rule.split()[1].startswith("*/")
            and NO_MIDNIGHT in {it.replace(minute=0) for it in expected}
        ):
            compared += 1
            ours = following(tw.Cron(rule, zone), after, len(expected))
            assert ours == expected, (rule, zone, after)
    assert compared > 3500
