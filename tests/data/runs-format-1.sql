PRAGMA user_version = 1;
PRAGMA application_id = 1382367561;
BEGIN TRANSACTION;
CREATE TABLE runs (
        id INTEGER PRIMARY KEY,
        time INTEGER NOT NULL,
        template TEXT NOT NULL,
        cases INTEGER NOT NULL,
        complete INTEGER NOT NULL
    );
INSERT INTO "runs" VALUES(1,1798268875,'Review: {{review}}. It is',2,1);
CREATE TABLE sources (
        run INTEGER NOT NULL REFERENCES runs,
        place INTEGER NOT NULL,
        facts TEXT NOT NULL,
        PRIMARY KEY (run, place)
    );
INSERT INTO "sources" VALUES(1,0,'{"source": "scripted:script", "model": "scripted:script", "settings": {"n_gens": 1, "trim": "none", "redraw": false, "model": "script.json", "backend": "scripted"}, "seconds": 0.006639621999966039, "peak_memory_bytes": 21516288, "error": null}');
CREATE TABLE trials (
        run INTEGER NOT NULL REFERENCES runs,
        place INTEGER NOT NULL,
        number INTEGER NOT NULL,
        key INTEGER NOT NULL,
        label TEXT NOT NULL,
        sample INTEGER NOT NULL,
        prompt BLOB NOT NULL,
        text TEXT NOT NULL,
        passed INTEGER,
        problem TEXT NOT NULL,
        finish TEXT NOT NULL,
        tokens INTEGER NOT NULL,
        seed INTEGER NOT NULL,
        PRIMARY KEY (run, number, place, sample)
    );
INSERT INTO "trials" VALUES(1,0,1,43816594956529069,'film1x',1,X'0000000008000000FFFFFFFF0600000066696C6D31781200000007000000',' good',1,'','eos',2,27700653);
INSERT INTO "trials" VALUES(1,0,2,24987564918313600,'film2x',1,X'0000000008000000FFFFFFFF0600000066696C6D32781200000007000000',' good',0,'lacks bad','eos',2,1388450432);
COMMIT;
