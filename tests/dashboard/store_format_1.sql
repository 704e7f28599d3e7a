-- A store of format 1, which every later release must open. Never edit it.
BEGIN TRANSACTION;
CREATE TABLE about (identity TEXT, revision INTEGER);
INSERT INTO "about" VALUES('15289193ae62',4);
CREATE TABLE heads (
    key INTEGER PRIMARY KEY, id TEXT, greenhouse TEXT, row TEXT, side TEXT, pass_id TEXT, time TEXT, iso_week TEXT,
    position_m REAL, distance_m REAL, tip_height_m REAL, stem_diameter_mm REAL, flowering_height_mm REAL,
    open_flowers INTEGER, leaf_area_cm2 REAL, scale_source TEXT, confidence REAL, note TEXT,
    mosaic_x REAL, mosaic_y REAL, picture INTEGER, UNIQUE (pass_id, id)
);
INSERT INTO "heads" VALUES(1,'p1-0001','A','12','left','p1','2026-05-04T09:00:00+02:00','2026-W19',0.5,NULL,NULL,10.0,120.0,NULL,NULL,'depth',0.9,'',500.0,200.0,1);
CREATE TABLE passes (
    key INTEGER PRIMARY KEY, pass_id TEXT UNIQUE, robot TEXT, greenhouse TEXT, row TEXT, side TEXT,
    time TEXT, unix_s REAL, source TEXT, time_trusted INTEGER, summary TEXT
);
INSERT INTO "passes" VALUES(1,'p1','r1','A','12','left','2026-05-04T09:00:00+02:00',1777878000.0,'camera',1,'{"schema":1,"source":"camera","time_trusted":true,"greenhouse":"A","row":"12","side":"left","pass_id":"p1","time":"2026-05-04T09:00:00+02:00","start_position_m":null,"direction":"up","ending":"completed","heads":1,"frames":0,"frames_registered":0,"length_m":null,"spreads":{},"gaps":[],"notes":[]}');
CREATE TABLE pictures (key INTEGER PRIMARY KEY AUTOINCREMENT, jpeg BLOB);
INSERT INTO "pictures" VALUES(1,X'FFD8FFD9');
INSERT INTO "pictures" VALUES(2,X'FFD8FFD9');
CREATE TABLE row_weeks (
    greenhouse TEXT, row TEXT, iso_week TEXT, summary TEXT, plants BLOB, UNIQUE (greenhouse, row, iso_week)
);
INSERT INTO "row_weeks" VALUES('A','12','2026-W19','{"plants": 1, "stem_diameter_mm": {"count": 1, "q1": 10.0, "median": 10.0, "q3": 10.0}, "flowering_height_mm": {"count": 1, "q1": 120.0, "median": 120.0, "q3": 120.0}}',X'0100000000000000000000000000E03F00000000000024400000000000005E40');
CREATE TABLE strips (
    pass_id TEXT, x_px INTEGER, width_px INTEGER, height_px INTEGER, left_m REAL, right_m REAL, picture INTEGER,
    PRIMARY KEY (pass_id, x_px)
) WITHOUT ROWID;
INSERT INTO "strips" VALUES('p1',0,512,720,0.0,0.512,2);
CREATE TABLE targets (greenhouse TEXT PRIMARY KEY, box TEXT);
INSERT INTO "targets" VALUES('A','{"stem_diameter_mm":[8.0,12.0],"flowering_height_mm":[100.0,150.0]}');
CREATE INDEX passes_by_row ON passes (greenhouse, row, unix_s);
CREATE INDEX passes_by_robot ON passes (robot);
CREATE INDEX heads_by_week ON heads (iso_week, greenhouse, row, side);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('pictures',2);
COMMIT;
PRAGMA user_version = 1;
