-- The activity file of a data directory that the release with schema version 0006 wrote, on made-up cases.
-- It must not be changed.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0006');
CREATE TABLE answers (
	id VARCHAR NOT NULL,
	question VARCHAR NOT NULL,
	asked_at DOUBLE NOT NULL,
	day VARCHAR NOT NULL,
	outcome VARCHAR,
	entry VARCHAR,
	outline TEXT NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "answers" VALUES('9ace4c7809eba2868c4ba4394b3ad9c6','9ace4c7809eba2868c4ba4394b3ad9c6',1799422650.4692226,'2027-01-08','fix_offered','ca9247a341cd5d6e','{"rulings":[{"verdict":"known","picks":[{"id":"ca9247a341cd5d6e","confidence":0.986,"cited":"https://wiki.example/lease"},{"id":"361b5665b6c26fcf","confidence":0.0,"cited":"https://docs.example/parcel-proxy.md"},{"id":"5f938acd4b529cf9","confidence":0.0,"cited":"https://docs.example/parcel-clock.md"},{"id":"65e27522c6c1e834","confidence":0.0,"cited":"https://docs.example/spool-trn.md"},{"id":"41dce5fca17853db","confidence":0.0,"cited":"https://docs.example/spool-inf.md"}]}],"notices":[1]}');
INSERT INTO "answers" VALUES('5f1abfc8ee0a0b2b074f9b065feaa082','9ace4c7809eba2868c4ba4394b3ad9c6',1799422650.5219543,'2027-01-08',NULL,NULL,'{"rulings":[{"verdict":"known","picks":[{"id":"ca9247a341cd5d6e","confidence":0.986,"cited":"https://wiki.example/lease"},{"id":"361b5665b6c26fcf","confidence":0.0,"cited":"https://docs.example/parcel-proxy.md"},{"id":"5f938acd4b529cf9","confidence":0.0,"cited":"https://docs.example/parcel-clock.md"},{"id":"65e27522c6c1e834","confidence":0.0,"cited":"https://docs.example/spool-trn.md"},{"id":"41dce5fca17853db","confidence":0.0,"cited":"https://docs.example/spool-inf.md"}]}],"notices":[1]}');
INSERT INTO "answers" VALUES('e0bc63e12348afc0d1977d93a284f5ec','e0bc63e12348afc0d1977d93a284f5ec',1799422650.5601344,'2027-01-08','fix_offered',NULL,'{"rulings":[{"verdict":"related","picks":[{"id":"5f938acd4b529cf9","confidence":0.492,"cited":"https://docs.example/parcel-clock.md"},{"id":"361b5665b6c26fcf","confidence":0.492,"cited":"https://docs.example/parcel-proxy.md"},{"id":"ca9247a341cd5d6e","confidence":0.0,"cited":"https://wiki.example/lease"},{"id":"41dce5fca17853db","confidence":0.0,"cited":"https://docs.example/spool-inf.md"},{"id":"65e27522c6c1e834","confidence":0.0,"cited":"https://docs.example/spool-trn.md"}]}]}');
INSERT INTO "answers" VALUES('b35ac37b938078b630cfe26bd8acafbd','b35ac37b938078b630cfe26bd8acafbd',1799422650.5903649,'2027-01-08','fix_offered',NULL,'{"rulings":[{"verdict":"related","picks":[{"id":"65e27522c6c1e834","confidence":0.492,"cited":"https://docs.example/spool-trn.md"},{"id":"41dce5fca17853db","confidence":0.492,"cited":"https://docs.example/spool-inf.md"},{"id":"361b5665b6c26fcf","confidence":0.0,"cited":"https://docs.example/parcel-proxy.md"},{"id":"ca9247a341cd5d6e","confidence":0.0,"cited":"https://wiki.example/lease"},{"id":"5f938acd4b529cf9","confidence":0.0,"cited":"https://docs.example/parcel-clock.md"}]}]}');
INSERT INTO "answers" VALUES('28614b532e819904c07b487f938662dc','28614b532e819904c07b487f938662dc',1799422650.6104722,'2027-01-08','fix_offered',NULL,'{"rulings":[{"verdict":"related","picks":[{"id":"5f938acd4b529cf9","confidence":0.492,"cited":"https://docs.example/parcel-clock.md"},{"id":"361b5665b6c26fcf","confidence":0.492,"cited":"https://docs.example/parcel-proxy.md"},{"id":"ca9247a341cd5d6e","confidence":0.0,"cited":"https://wiki.example/lease"},{"id":"41dce5fca17853db","confidence":0.0,"cited":"https://docs.example/spool-inf.md"},{"id":"65e27522c6c1e834","confidence":0.0,"cited":"https://docs.example/spool-trn.md"}]}]}');
INSERT INTO "answers" VALUES('31e25d9e783bd858dbcae33a99502372','28614b532e819904c07b487f938662dc',1799422650.6377811,'2027-01-08',NULL,NULL,'{"rulings":[{"verdict":"known","picks":[{"id":"361b5665b6c26fcf","confidence":0.985,"cited":"https://docs.example/parcel-proxy.md"},{"id":"ca9247a341cd5d6e","confidence":0.0,"cited":"https://wiki.example/lease"},{"id":"41dce5fca17853db","confidence":0.0,"cited":"https://docs.example/spool-inf.md"},{"id":"65e27522c6c1e834","confidence":0.0,"cited":"https://docs.example/spool-trn.md"},{"id":"bea21d01f1c0aa56","confidence":0.007,"duplicates":["https://tickets.example/acme/printer/issues/9"]}]}]}');
INSERT INTO "answers" VALUES('281cd47149b91ecfa4d5ce9e856a8e03','28614b532e819904c07b487f938662dc',1799422650.6652205,'2027-01-08',NULL,NULL,'{"rulings":[{"verdict":"unknown","picks":[{"id":"ca9247a341cd5d6e","confidence":0.0,"cited":"https://wiki.example/lease"},{"id":"41dce5fca17853db","confidence":0.0,"cited":"https://docs.example/spool-inf.md"},{"id":"65e27522c6c1e834","confidence":0.0,"cited":"https://docs.example/spool-trn.md"},{"id":"bea21d01f1c0aa56","confidence":0.007,"duplicates":["https://tickets.example/acme/printer/issues/9"]},{"id":"01cfc4a6de2ac705","confidence":0.009,"cited":"https://tracker.example/acme/printer/issues/1#issuecomment-1"}]}]}');
INSERT INTO "answers" VALUES('3f2cf3525c9547866c8bda547c06961c','3f2cf3525c9547866c8bda547c06961c',1799422650.6818063,'2027-01-08','fix_offered',NULL,'{"rulings":[{"verdict":"related","picks":[{"id":"65e27522c6c1e834","confidence":0.492,"cited":"https://docs.example/spool-trn.md"},{"id":"41dce5fca17853db","confidence":0.492,"cited":"https://docs.example/spool-inf.md"},{"id":"361b5665b6c26fcf","confidence":0.0,"cited":"https://docs.example/parcel-proxy.md"},{"id":"ca9247a341cd5d6e","confidence":0.0,"cited":"https://wiki.example/lease"},{"id":"5f938acd4b529cf9","confidence":0.0,"cited":"https://docs.example/parcel-clock.md"}]}]}');
INSERT INTO "answers" VALUES('c4d714147406841d5bac473d9920d689','3f2cf3525c9547866c8bda547c06961c',1799422650.7086866,'2027-01-08',NULL,NULL,'{"rulings":[{"verdict":"known","picks":[{"id":"65e27522c6c1e834","confidence":0.985,"cited":"https://docs.example/spool-trn.md"},{"id":"41dce5fca17853db","confidence":0.985,"cited":"https://docs.example/spool-inf.md"},{"id":"361b5665b6c26fcf","confidence":0.0,"cited":"https://docs.example/parcel-proxy.md"},{"id":"ca9247a341cd5d6e","confidence":0.0,"cited":"https://wiki.example/lease"},{"id":"5f938acd4b529cf9","confidence":0.0,"cited":"https://docs.example/parcel-clock.md"}]}]}');
INSERT INTO "answers" VALUES('5f5ed0562838c861e4c12e8f949e3f7e','5f5ed0562838c861e4c12e8f949e3f7e',1799422650.7229478,'2027-01-08','known_unfixed','bea21d01f1c0aa56','{"rulings":[{"verdict":"known","picks":[{"id":"bea21d01f1c0aa56","confidence":0.974,"duplicates":["https://tickets.example/acme/printer/issues/9"]},{"id":"ca9247a341cd5d6e","confidence":0.021,"cited":"https://wiki.example/lease"},{"id":"41dce5fca17853db","confidence":0.004,"cited":"https://docs.example/spool-inf.md"},{"id":"65e27522c6c1e834","confidence":0.004,"cited":"https://docs.example/spool-trn.md"},{"id":"5f938acd4b529cf9","confidence":0.004,"cited":"https://docs.example/parcel-clock.md"}]}]}');
INSERT INTO "answers" VALUES('f80489f6881283f0d39d3ba9d335894a','f80489f6881283f0d39d3ba9d335894a',1799422650.7421932,'2027-01-08','fix_offered','01cfc4a6de2ac705','{"rulings":[{"verdict":"known","picks":[{"id":"01cfc4a6de2ac705","confidence":0.974,"cited":"https://tracker.example/acme/printer/issues/1#issuecomment-1"},{"id":"5f938acd4b529cf9","confidence":0.014,"cited":"https://docs.example/parcel-clock.md"},{"id":"361b5665b6c26fcf","confidence":0.007,"cited":"https://docs.example/parcel-proxy.md"},{"id":"41dce5fca17853db","confidence":0.006,"cited":"https://docs.example/spool-inf.md"},{"id":"65e27522c6c1e834","confidence":0.005,"cited":"https://docs.example/spool-trn.md"}]}]}');
CREATE TABLE changes (
	sequence INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	"row" INTEGER
);
CREATE TABLE corrections (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	kind VARCHAR NOT NULL,
	entry VARCHAR,
	title TEXT NOT NULL,
	url VARCHAR NOT NULL,
	text TEXT NOT NULL,
	error TEXT NOT NULL,
	until VARCHAR,
	internal BOOLEAN NOT NULL,
	made_by VARCHAR NOT NULL,
	made_at VARCHAR NOT NULL,
	undone_by VARCHAR,
	undone_at VARCHAR
);
INSERT INTO "corrections" VALUES(1,'notice',NULL,'','','The coordinators are being replaced.','LedgerLeaseError: export lease for shard 7 is held by a retired coordinator','2027-01-09T15:37:30+00:00',0,'local','2027-01-08T15:37:30+00:00',NULL,NULL);
INSERT INTO "corrections" VALUES(2,'hide-entry','01cfc4a6de2ac705','feeder roller stalled while lifting the duplex tray','https://tracker.example/acme/printer/issues/1','','',NULL,0,'local','2027-01-08T15:37:30+00:00','local','2027-01-08T15:37:30+00:00');
INSERT INTO "corrections" VALUES(3,'not-this-error','01cfc4a6de2ac705','feeder roller stalled while lifting the duplex tray','https://tracker.example/acme/printer/issues/1','','ZorbleError: the flux gasket 12 has sublimated',NULL,0,'local','2027-01-08T15:37:30+00:00',NULL,NULL);
CREATE TABLE entries (
	"row" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	id VARCHAR NOT NULL,
	source INTEGER NOT NULL,
	"key" VARCHAR NOT NULL,
	part VARCHAR NOT NULL,
	digest VARCHAR NOT NULL,
	url VARCHAR NOT NULL,
	kind VARCHAR NOT NULL,
	status VARCHAR NOT NULL,
	head TEXT NOT NULL,
	body TEXT NOT NULL, former INTEGER,
	UNIQUE (source, "key"),
	UNIQUE (id)
);
CREATE TABLE facts (
	"row" INTEGER NOT NULL,
	name VARCHAR NOT NULL,
	value VARCHAR NOT NULL,
	curated BOOLEAN NOT NULL,
	PRIMARY KEY ("row", name)
);
CREATE TABLE labels (
	thread VARCHAR NOT NULL,
	candidate VARCHAR NOT NULL,
	same BOOLEAN NOT NULL,
	PRIMARY KEY (thread, candidate)
);
INSERT INTO "labels" VALUES('https://tracker.example/acme/printer/issues/1','https://tracker.example/acme/printer/issues/2',0);
CREATE TABLE parts (
	source INTEGER NOT NULL,
	name VARCHAR NOT NULL,
	fingerprint VARCHAR NOT NULL,
	PRIMARY KEY (source, name)
);
CREATE TABLE passages (
	"row" INTEGER NOT NULL,
	digest VARCHAR NOT NULL,
	PRIMARY KEY ("row", digest)
);
CREATE TABLE pastes (
	answer VARCHAR NOT NULL,
	conversation VARCHAR NOT NULL,
	asker VARCHAR NOT NULL,
	expires_at DOUBLE NOT NULL,
	error BIGINT,
	words TEXT,
	PRIMARY KEY (answer)
);
INSERT INTO "pastes" VALUES('9ace4c7809eba2868c4ba4394b3ad9c6','97b1c9514dae849d5a2f8840a009e591','local',4953022650.469223,6631837441726718,'{"topic":{"paste":{"text":"LedgerLeaseError: export lease for shard 7 is held by a retired coordinator\nnarwhal é","lines":[{"number":1,"text":"LedgerLeaseError: export lease for shard 7 is held by a retired coordinator","role":"cause","weight":0.85}],"failures":[[{"number":1,"text":"LedgerLeaseError: export lease for shard 7 is held by a retired coordinator","role":"cause","weight":0.85}]],"frames":[],"is_prose":false},"filters":null,"tried":[],"dismissed":[],"passed_over":[],"environment":{},"told":false},"readings":[{"error":{"lines":[{"number":1,"text":"LedgerLeaseError: export lease for shard 7 is held by a retired coordinator"}],"environment":{}},"question":null,"why":[[["LedgerLeaseError: export lease for shard 7 is held by a retired coordinator","LedgerLeaseError: export lease for shard <*> is held by a retired coordinator"]],[],[],[],[]]}],"said":null,"reply":null}');
INSERT INTO "pastes" VALUES('5f1abfc8ee0a0b2b074f9b065feaa082','97b1c9514dae849d5a2f8840a009e591','local',4953022650.469223,NULL,'{"topic":{"paste":{"text":"LedgerLeaseError: export lease for shard 7 is held by a retired coordinator\nnarwhal é","lines":[{"number":1,"text":"LedgerLeaseError: export lease for shard 7 is held by a retired coordinator","role":"cause","weight":0.85}],"failures":[[{"number":1,"text":"LedgerLeaseError: export lease for shard 7 is held by a retired coordinator","role":"cause","weight":0.85}]],"frames":[],"is_prose":false},"filters":null,"tried":["cad77647efbf606165b00174"],"dismissed":[],"passed_over":[],"environment":{},"told":false},"readings":[{"error":{"lines":[{"number":1,"text":"LedgerLeaseError: export lease for shard 7 is held by a retired coordinator"}],"environment":{}},"question":null,"why":[[["LedgerLeaseError: export lease for shard 7 is held by a retired coordinator","LedgerLeaseError: export lease for shard <*> is held by a retired coordinator"]],[],[],[],[]]}],"said":"That didn''t work","reply":"Then try this instead. It is another remedy for the same problem."}');
INSERT INTO "pastes" VALUES('e0bc63e12348afc0d1977d93a284f5ec','7e329e517f0a435472827f88248f1333','local',4953022650.5601349,42380064226253763,'{"topic":{"paste":{"text":"ParcelError: manifest checksum disagrees with the courier receipt","lines":[{"number":1,"text":"ParcelError: manifest checksum disagrees with the courier receipt","role":"cause","weight":0.85}],"failures":[[{"number":1,"text":"ParcelError: manifest checksum disagrees with the courier receipt","role":"cause","weight":0.85}]],"frames":[],"is_prose":false},"filters":null,"tried":[],"dismissed":[],"passed_over":[],"environment":{},"told":false},"readings":[{"error":{"lines":[{"number":1,"text":"ParcelError: manifest checksum disagrees with the courier receipt"}],"environment":{}},"question":"This message has more than one cause. Which is closer to yours: “The clock has drifted” or “A proxy rewrites uploads”?","why":[[["ParcelError: manifest checksum disagrees with the courier receipt","ParcelError: manifest checksum disagrees with the courier receipt"]],[["ParcelError: manifest checksum disagrees with the courier receipt","ParcelError: manifest checksum disagrees with the courier receipt"]],[],[],[]]}],"said":null,"reply":null}');
INSERT INTO "pastes" VALUES('b35ac37b938078b630cfe26bd8acafbd','a164a399912893226fdf68341baad21b','local',4953022650.5903645,7919549159512153,'{"topic":{"paste":{"text":"SpoolFault: the spool directory watermark was breached during compaction","lines":[{"number":1,"text":"SpoolFault: the spool directory watermark was breached during compaction","role":"plain","weight":0.1}],"failures":[[{"number":1,"text":"SpoolFault: the spool directory watermark was breached during compaction","role":"plain","weight":0.1}]],"frames":[],"is_prose":false},"filters":null,"tried":[],"dismissed":[],"passed_over":[],"environment":{},"told":false},"readings":[{"error":{"lines":[{"number":1,"text":"SpoolFault: the spool directory watermark was breached during compaction"}],"environment":{}},"question":"Which version of spoold are you on? This message has different fixes on 3.4 and 2.1.","why":[[["SpoolFault: the spool directory watermark was breached during compaction","SpoolFault: the spool directory watermark was breached during compaction"]],[["SpoolFault: the spool directory watermark was breached during compaction","SpoolFault: the spool directory watermark was breached during compaction"]],[],[],[]]}],"said":null,"reply":null}');
INSERT INTO "pastes" VALUES('28614b532e819904c07b487f938662dc','235730dc039eb4ee8d42d4452f9ae787','local',4953022650.6104717,42380064226253763,'{"topic":{"paste":{"text":"ParcelError: manifest checksum disagrees with the courier receipt","lines":[{"number":1,"text":"ParcelError: manifest checksum disagrees with the courier receipt","role":"cause","weight":0.85}],"failures":[[{"number":1,"text":"ParcelError: manifest checksum disagrees with the courier receipt","role":"cause","weight":0.85}]],"frames":[],"is_prose":false},"filters":null,"tried":[],"dismissed":[],"passed_over":[],"environment":{},"told":false},"readings":[{"error":{"lines":[{"number":1,"text":"ParcelError: manifest checksum disagrees with the courier receipt"}],"environment":{}},"question":"This message has more than one cause. Which is closer to yours: “The clock has drifted” or “A proxy rewrites uploads”?","why":[[["ParcelError: manifest checksum disagrees with the courier receipt","ParcelError: manifest checksum disagrees with the courier receipt"]],[["ParcelError: manifest checksum disagrees with the courier receipt","ParcelError: manifest checksum disagrees with the courier receipt"]],[],[],[]]}],"said":null,"reply":null}');
INSERT INTO "pastes" VALUES('31e25d9e783bd858dbcae33a99502372','235730dc039eb4ee8d42d4452f9ae787','local',4953022650.6104717,NULL,'{"topic":{"paste":{"text":"ParcelError: manifest checksum disagrees with the courier receipt","lines":[{"number":1,"text":"ParcelError: manifest checksum disagrees with the courier receipt","role":"cause","weight":0.85}],"failures":[[{"number":1,"text":"ParcelError: manifest checksum disagrees with the courier receipt","role":"cause","weight":0.85}]],"frames":[],"is_prose":false},"filters":null,"tried":[],"dismissed":[],"passed_over":["5f938acd4b529cf9"],"environment":{},"told":false},"readings":[{"error":{"lines":[{"number":1,"text":"ParcelError: manifest checksum disagrees with the courier receipt"}],"environment":{}},"question":null,"why":[[["ParcelError: manifest checksum disagrees with the courier receipt","ParcelError: manifest checksum disagrees with the courier receipt"]],[],[],[],[]]}],"said":"the second one","reply":"Then this is the one."}');
INSERT INTO "pastes" VALUES('281cd47149b91ecfa4d5ce9e856a8e03','235730dc039eb4ee8d42d4452f9ae787','local',4953022650.6104717,NULL,'{"topic":{"paste":{"text":"ParcelError: manifest checksum disagrees with the courier receipt","lines":[{"number":1,"text":"ParcelError: manifest checksum disagrees with the courier receipt","role":"cause","weight":0.85}],"failures":[[{"number":1,"text":"ParcelError: manifest checksum disagrees with the courier receipt","role":"cause","weight":0.85}]],"frames":[],"is_prose":false},"filters":null,"tried":[],"dismissed":["361b5665b6c26fcf"],"passed_over":["5f938acd4b529cf9"],"environment":{},"told":false},"readings":[{"error":{"lines":[{"number":1,"text":"ParcelError: manifest checksum disagrees with the courier receipt"}],"environment":{}},"question":null,"why":[[],[],[],[],[]]}],"said":"Not my problem","reply":"Set aside. Nothing else matches."}');
INSERT INTO "pastes" VALUES('3f2cf3525c9547866c8bda547c06961c','45d2b7d1539a1b704ef36bf14e7a2f89','local',4953022650.6818066,7919549159512153,'{"topic":{"paste":{"text":"SpoolFault: the spool directory watermark was breached during compaction","lines":[{"number":1,"text":"SpoolFault: the spool directory watermark was breached during compaction","role":"plain","weight":0.1}],"failures":[[{"number":1,"text":"SpoolFault: the spool directory watermark was breached during compaction","role":"plain","weight":0.1}]],"frames":[],"is_prose":false},"filters":null,"tried":[],"dismissed":[],"passed_over":[],"environment":{},"told":false},"readings":[{"error":{"lines":[{"number":1,"text":"SpoolFault: the spool directory watermark was breached during compaction"}],"environment":{}},"question":"Which version of spoold are you on? This message has different fixes on 3.4 and 2.1.","why":[[["SpoolFault: the spool directory watermark was breached during compaction","SpoolFault: the spool directory watermark was breached during compaction"]],[["SpoolFault: the spool directory watermark was breached during compaction","SpoolFault: the spool directory watermark was breached during compaction"]],[],[],[]]}],"said":null,"reply":null}');
INSERT INTO "pastes" VALUES('c4d714147406841d5bac473d9920d689','45d2b7d1539a1b704ef36bf14e7a2f89','local',4953022650.6818066,NULL,'{"topic":{"paste":{"text":"SpoolFault: the spool directory watermark was breached during compaction","lines":[{"number":1,"text":"SpoolFault: the spool directory watermark was breached during compaction","role":"plain","weight":0.1}],"failures":[[{"number":1,"text":"SpoolFault: the spool directory watermark was breached during compaction","role":"plain","weight":0.1}]],"frames":[],"is_prose":false},"filters":null,"tried":[],"dismissed":[],"passed_over":[],"environment":{"spoold":"3.4"},"told":true},"readings":[{"error":{"lines":[{"number":1,"text":"SpoolFault: the spool directory watermark was breached during compaction"}],"environment":{"spoold":"3.4"}},"question":null,"why":[[["SpoolFault: the spool directory watermark was breached during compaction","SpoolFault: the spool directory watermark was breached during compaction"]],[["SpoolFault: the spool directory watermark was breached during compaction","SpoolFault: the spool directory watermark was breached during compaction"]],[],[],[]]}],"said":"spoold 3.4","reply":"Noted: spoold 3.4. This match fits that best."}');
INSERT INTO "pastes" VALUES('5f5ed0562838c861e4c12e8f949e3f7e','f4379979d2d9312c87e026f5ac8b8ca8','local',4953022650.7229481,11620347647892432,'{"topic":{"paste":{"text":"QuotaSyncError: tenant ledger refused the nightly quota reconciliation","lines":[{"number":1,"text":"QuotaSyncError: tenant ledger refused the nightly quota reconciliation","role":"cause","weight":0.9}],"failures":[[{"number":1,"text":"QuotaSyncError: tenant ledger refused the nightly quota reconciliation","role":"cause","weight":0.9}]],"frames":[],"is_prose":false},"filters":null,"tried":[],"dismissed":[],"passed_over":[],"environment":{},"told":false},"readings":[{"error":{"lines":[{"number":1,"text":"QuotaSyncError: tenant ledger refused the nightly quota reconciliation"}],"environment":{}},"question":null,"why":[[["QuotaSyncError: tenant ledger refused the nightly quota reconciliation","QuotaSyncError: tenant ledger refused the nightly quota reconciliation"]],[],[],[],[]]}],"said":null,"reply":null}');
CREATE TABLE properties (
	name VARCHAR NOT NULL,
	value TEXT NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "properties" VALUES('identity','d5a9e1fd25b4429cb640298791f87f40');
CREATE TABLE slack_claims (
	"key" VARCHAR NOT NULL,
	expires_at DOUBLE NOT NULL,
	PRIMARY KEY ("key")
);
INSERT INTO "slack_claims" VALUES('e8a652dd2bfc2b7ce2d786ff',4953022651.0142345);
CREATE TABLE slack_threads (
	thread VARCHAR NOT NULL,
	asker VARCHAR NOT NULL,
	conversation VARCHAR NOT NULL,
	is_listening BOOLEAN NOT NULL,
	expires_at DOUBLE NOT NULL,
	PRIMARY KEY (thread, asker)
);
INSERT INTO "slack_threads" VALUES('C1/1.5','U1','97b1c9514dae849d5a2f8840a009e591',1,4953022651.0163651);
CREATE TABLE sources (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	name VARCHAR NOT NULL,
	settings JSON NOT NULL,
	cursor TEXT,
	boilerplate JSON NOT NULL,
	synced VARCHAR,
	errors JSON NOT NULL, reading INTEGER DEFAULT '0' NOT NULL,
	UNIQUE (name)
);
CREATE TABLE tokens (
	digest VARCHAR NOT NULL,
	name VARCHAR NOT NULL,
	is_admin BOOLEAN NOT NULL,
	sources JSON NOT NULL,
	created VARCHAR NOT NULL,
	revoked VARCHAR,
	PRIMARY KEY (digest)
);
INSERT INTO "tokens" VALUES('e8137a5942ce036012f51ce1022909aaf5f2363071a83f401fde760c7c50a49d','reporter-a',0,'[]','2027-01-08T15:37:30+00:00',NULL);
CREATE TABLE vectors (
	encoder VARCHAR NOT NULL,
	digest VARCHAR NOT NULL,
	vector BLOB NOT NULL,
	PRIMARY KEY (encoder, digest)
);
CREATE TABLE votes (
	question VARCHAR NOT NULL,
	entry VARCHAR NOT NULL,
	voter VARCHAR NOT NULL,
	helped BOOLEAN NOT NULL,
	PRIMARY KEY (question, entry, voter)
);
INSERT INTO "votes" VALUES('9ace4c7809eba2868c4ba4394b3ad9c6','ca9247a341cd5d6e','4e23fadbf9c079d5',1);
INSERT INTO "votes" VALUES('28614b532e819904c07b487f938662dc','361b5665b6c26fcf','6134ea5dd2a1015a',0);
INSERT INTO "votes" VALUES('5f5ed0562838c861e4c12e8f949e3f7e','bea21d01f1c0aa56','46763f9a0f119c4c',0);
CREATE INDEX ix_entries_url ON entries (url);
CREATE INDEX ix_passages_digest ON passages (digest);
CREATE INDEX ix_answers_asked_at ON answers (asked_at);
CREATE INDEX ix_pastes_expires_at ON pastes (expires_at);
CREATE INDEX ix_pastes_conversation ON pastes (conversation);
CREATE INDEX ix_slack_claims_expires_at ON slack_claims (expires_at);
CREATE INDEX ix_slack_threads_expires_at ON slack_threads (expires_at);
CREATE INDEX ix_entries_former ON entries (former);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('corrections',3);
COMMIT;
