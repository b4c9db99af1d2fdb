"""Who has finished what."""

import pandas as pd

from tellframe.lab.database import Database
from tellframe.lab.schema import CLIP_STATES, FINISHED
from tellframe.lab.tables import query


def painted_clips(database: Database) -> pd.DataFrame:
    """A row for each person and each clip that they have painted on or finished."""
    return query(
        database,
        f"""SELECT person, video, state, strokes, chosen AS listed, last_at, clip
            FROM ({CLIP_STATES}) JOIN clips ON id = clip ORDER BY person, video""",
    )


def painters(database: Database) -> pd.DataFrame:
    """A row for each person. The counts are of the clips in the current list."""
    table = query(
        database,
        f"""SELECT person, count(*) FILTER (WHERE state IN {FINISHED}) AS finished,
                (SELECT count(*) FROM clips WHERE chosen) AS clips,
                count(*) FILTER (WHERE state = 'nothing') AS saw_nothing,
                count(*) FILTER (WHERE state = 'started') AS started, coalesce(sum(strokes), 0) AS strokes,
                max(last_at) AS last_at, consent, consent_at, session
            FROM people LEFT JOIN (SELECT * FROM ({CLIP_STATES}) JOIN clips ON id = clip WHERE chosen) USING (person)
            GROUP BY person ORDER BY people.rowid""",
    )
    return _with_state(table, table.finished == table.clips)


def viewers(database: Database) -> pd.DataFrame:
    """A row for each person, with how many trials they have seen and answered."""
    table = query(
        database,
        """SELECT person, count(answer) AS answers, count(shown_at) AS seen, count(id) AS trials,
               min(shown_at) AS first_at, max(shown_at) AS last_at, consent, consent_at, session
           FROM people LEFT JOIN trials USING (person) GROUP BY person ORDER BY people.rowid""",
    )
    return _with_state(table, (table.trials > 0) & (table.seen == table.trials))


def _with_state(table: pd.DataFrame, complete: pd.Series) -> pd.DataFrame:
    states = complete.map({True: "complete", False: "unfinished"}).mask(table.consent == "declined", "declined")
    table.insert(1, "state", states)
    return table
