BEGIN TRANSACTION;
CREATE TABLE handoff_agents (
	name TEXT NOT NULL, 
	health JSON NOT NULL, 
	suspended_at DATETIME, 
	reason TEXT, 
	resumes INTEGER NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "handoff_agents" VALUES('price-sync','{"failures": [true], "empty_answers": 0, "reported_at": {"error_rate": 1798269672.1433408}}','2026-12-26 07:21:12.165903','1 of the last 1 calls failed.',0);
CREATE TABLE handoff_alerts (
	id INTEGER NOT NULL, 
	cause TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	task_id TEXT, 
	message TEXT NOT NULL, 
	raised_at DATETIME NOT NULL, 
	sent_to JSON, 
	due_at DATETIME, 
	attempts INTEGER NOT NULL, 
	last_error TEXT, 
	delivered_at DATETIME, 
	lease_token TEXT, 
	lease_until DATETIME, 
	PRIMARY KEY (id), 
	UNIQUE (cause)
);
INSERT INTO "handoff_alerts" VALUES(1,'paid_unverified:ho_20ba4e71d9ca3db0:sub_ef0cd9be55505025','paid_unverified','ho_20ba4e71d9ca3db0','Submission sub_ef0cd9be55505025 was paid without passing checks or a person''s approval.','2026-03-20 09:00:00.000000',NULL,'2026-03-20 09:00:00.000000',0,NULL,NULL,NULL,NULL);
INSERT INTO "handoff_alerts" VALUES(2,'approval_waiting:ho_bb226e947ceed1cb:','approval_waiting','ho_bb226e947ceed1cb','Spending £13.20 needs approval by 2026-03-21 21:00 UTC. Run `handoff review`.','2026-03-20 09:00:00.000000',NULL,'2026-03-20 09:00:00.000000',0,NULL,NULL,NULL,NULL);
INSERT INTO "handoff_alerts" VALUES(3,'review_waiting:ho_01d36122e90ad51c:sub_b541a180cc4c57d0','review_waiting','ho_01d36122e90ad51c','Submission sub_b541a180cc4c57d0 needs a review by 2026-03-28 09:00 UTC. Run `handoff review`.','2026-03-20 09:00:00.000000',NULL,'2026-03-20 09:00:00.000000',0,NULL,NULL,NULL,NULL);
INSERT INTO "handoff_alerts" VALUES(4,'handoff_waiting:ho_979a996462c02630:','handoff_waiting','ho_979a996462c02630','An agent needs an answer (on call) by 2026-03-22 09:00 UTC. Run `handoff review`. Photograph the bakery''s front and note its hours. Errand: in_house','2026-03-20 09:00:00.000000',NULL,'2026-03-20 09:00:00.000000',0,NULL,NULL,NULL,NULL);
INSERT INTO "handoff_alerts" VALUES(5,'agent_suspended::price-sync:0','agent_suspended',NULL,'Agent price-sync is suspended: 1 of the last 1 calls failed. Fix the cause, then run `handoff resume price-sync`.','2026-12-26 07:21:12.153003',NULL,'2026-12-26 07:21:12.153003',0,NULL,NULL,NULL,NULL);
CREATE TABLE handoff_answers (
	task_id TEXT NOT NULL, 
	submission_id TEXT NOT NULL, 
	worker_id TEXT NOT NULL, 
	completion_code TEXT NOT NULL, 
	answered_at DATETIME NOT NULL, 
	text TEXT NOT NULL, 
	files JSON NOT NULL, 
	PRIMARY KEY (task_id, submission_id), 
	FOREIGN KEY(task_id) REFERENCES handoff_tasks (id)
);
INSERT INTO "handoff_answers" VALUES('ho_a1ff32ec4f6bbd3f','s1','w1','C0DE1234','2026-03-20 09:00:00.000000','Open 9 to 5, Monday to Saturday.','[]');
CREATE TABLE handoff_cap_changes (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	actor TEXT NOT NULL, 
	why TEXT NOT NULL, 
	"before" JSON NOT NULL, 
	"after" JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "handoff_cap_changes" VALUES(1,'default','2026-03-10 09:00:00.000000','finance','The year''s budget','{"per_task_cap_pence": null, "monthly_cap_pence": null}','{"per_task_cap_pence": 5000, "monthly_cap_pence": 20000}');
INSERT INTO "handoff_cap_changes" VALUES(2,'default','2026-03-10 09:00:00.000000','finance','The year''s budget','{"approval_above_pence": null}','{"approval_above_pence": 1000}');
INSERT INTO "handoff_cap_changes" VALUES(3,'*','2026-03-10 09:00:00.000000','finance','The year''s budget','{"monthly_cap_pence": null}','{"monthly_cap_pence": 50000}');
CREATE TABLE handoff_caps (
	"key" TEXT NOT NULL, 
	per_task_cap_pence BIGINT, 
	monthly_cap_pence BIGINT, 
	daily_cap_pence BIGINT, 
	tasks_per_hour INTEGER, 
	approval_above_pence BIGINT, 
	time_zone TEXT, 
	frozen BOOLEAN DEFAULT false NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "handoff_caps" VALUES('*',NULL,50000,NULL,NULL,NULL,NULL,0);
INSERT INTO "handoff_caps" VALUES('default',5000,20000,NULL,NULL,1000,NULL,0);
CREATE TABLE handoff_climbs (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	month TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	reason TEXT NOT NULL, 
	rung TEXT NOT NULL, 
	ending TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	task_id TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(task_id) REFERENCES handoff_tasks (id)
);
INSERT INTO "handoff_climbs" VALUES(1,'default','2026-03','2026-03-20 09:00:00.000000','needs_person','person','handed_off',1,'ho_979a996462c02630');
CREATE TABLE handoff_deliveries (
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	due_at DATETIME, 
	attempts INTEGER NOT NULL, 
	last_error TEXT, 
	delivered_at DATETIME, 
	lease_token TEXT, 
	lease_until DATETIME, 
	PRIMARY KEY (id), 
	FOREIGN KEY(id) REFERENCES handoff_tasks (id)
);
INSERT INTO "handoff_deliveries" VALUES('ho_022385c4a9e2049d','default','2026-03-20 09:00:00.000000',0,NULL,NULL,NULL,NULL);
INSERT INTO "handoff_deliveries" VALUES('ho_20ba4e71d9ca3db0','default','2026-03-20 09:00:00.000000',0,NULL,NULL,NULL,NULL);
INSERT INTO "handoff_deliveries" VALUES('ho_a27dd815435a0ebe','default','2026-03-20 09:00:00.000000',0,NULL,NULL,NULL,NULL);
INSERT INTO "handoff_deliveries" VALUES('ho_de59259b9ea07bd2','default','2026-03-20 09:00:00.000000',0,NULL,NULL,NULL,NULL);
INSERT INTO "handoff_deliveries" VALUES('ho_9a52d19508d7f7b4','default','2026-03-20 09:00:00.000000',0,NULL,NULL,NULL,NULL);
CREATE TABLE handoff_events (
	marketplace TEXT NOT NULL, 
	id TEXT NOT NULL, 
	listing_id TEXT, 
	received_at DATETIME NOT NULL, 
	handled_at DATETIME, 
	PRIMARY KEY (marketplace, id)
);
INSERT INTO "handoff_events" VALUES('sandbox','evt_12a8b3ea8c984abe','lst_297bc41226b834fb','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000');
INSERT INTO "handoff_events" VALUES('sandbox','evt_234d41301d63fb9c','lst_12d8f773b5cc64d0','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000');
INSERT INTO "handoff_events" VALUES('sandbox','evt_23467d3eb42ef4be','lst_297bc41226b834fb','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000');
INSERT INTO "handoff_events" VALUES('sandbox','evt_9e936923ace30774','lst_85581960a73646ae','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000');
INSERT INTO "handoff_events" VALUES('sandbox','evt_9c2c558b778fd77b','lst_0600d19d81c0785b','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000');
INSERT INTO "handoff_events" VALUES('sandbox','evt_6b2a27137ccddd4e','lst_ebaac443cf38bf93','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000');
INSERT INTO "handoff_events" VALUES('sandbox','evt_8a217eae20221ec1','lst_ab10b448e16db582','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000');
CREATE TABLE handoff_evidence (
	sha256 TEXT NOT NULL, 
	stored_at DATETIME NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (sha256)
);
INSERT INTO "handoff_evidence" VALUES('30025e73c3f9d2aa65217357217fcec3493a18408a1d07a758bb2373ad87ffde','2026-03-20 09:00:00.000000',X'FFD8FFE000104A46494600010100000100010000FFDB004300080606070605080707070909080A0C140D0C0B0B0C1912130F141D1A1F1E1D1A1C1C20242E2720222C231C1C2837292C30313434341F27393D38323C2E333432FFDB0043010909090C0B0C180D0D1832211C213232323232323232323232323232323232323232323232323232323232323232323232323232323232323232323232323232FFC00011080030004003012200021101031101FFC4001F0000010501010101010100000000000000000102030405060708090A0BFFC400B5100002010303020403050504040000017D01020300041105122131410613516107227114328191A1082342B1C11552D1F02433627282090A161718191A25262728292A3435363738393A434445464748494A535455565758595A636465666768696A737475767778797A838485868788898A92939495969798999AA2A3A4A5A6A7A8A9AAB2B3B4B5B6B7B8B9BAC2C3C4C5C6C7C8C9CAD2D3D4D5D6D7D8D9DAE1E2E3E4E5E6E7E8E9EAF1F2F3F4F5F6F7F8F9FAFFC4001F0100030101010101010101010000000000000102030405060708090A0BFFC400B51100020102040403040705040400010277000102031104052131061241510761711322328108144291A1B1C109233352F0156272D10A162434E125F11718191A262728292A35363738393A434445464748494A535455565758595A636465666768696A737475767778797A82838485868788898A92939495969798999AA2A3A4A5A6A7A8A9AAB2B3B4B5B6B7B8B9BAC2C3C4C5C6C7C8C9CAD2D3D4D5D6D7D8D9DAE2E3E4E5E6E7E8E9EAF2F3F4F5F6F7F8F9FAFFDA000C03010002110311003F00C9F03EB7F6332C73294DFC735A9A9F85E2D76612ADC2A9CE7AD73DADC415D0C03673DABA2F0DD8CF736724EF332F96B9C13D6A29CAA4312AAE1E5ECB9BA5AFF89DF98E31D2A71C4E25D9BD97F37F958A5358AF85000640E5EA9DC5A49AC00E1081F4AB3240DE27B970D26D16C7D7AE2ADC1AB0B2436A906FC7CA580AEEC5D09E229CB118B5EF7E5FF0E794F32C46630A7848FB928FC5E77D8B5E1A0BA4ABC79DC5F8C57469AF4BA54CAA606D929E5B1D2B0F49B01297BB126E2BF36DA8359F1A3CE86C7EC054FDD0FB6BCDA385AB88C652C3D6A7EEEB7D7732CCF25AD87AF3C46155DD3B5DDF7B9ADE32BFB78A3864B7956577E4AA9CE2B91B9B293595532A98B1D3354ACB4ABAB4BC1753CCD32B1DC109CE2BADBA9D3538234F2C5BED18CF4CD7456AB572DAD4A9E1AA72C5DFA5F97FCCD9D7AEE34EA5195DD4E9E8706D7779713266D5F00FA5779A44D1B69B2472B88095C73C565E9FE2B4DAC2E34C111EDB97155AF6D2EBC48C5A20D6E8BE9C66AE398D4C6D074B1B1B455B55FF0000EB9E1A7ED2843979E1AEB7FD0BDA2D8436FF006C65B8525B38C1EB567C3760D2A5F3490960338622A9E8FE1730A3BBDEFCCBFC24F5AD8B1F1647A55B5C594B6E13782A1C8EB466382C5E2DCE8519E90B6BDCE5A94238CACA108DE737DEDCB6FCEE2F82AD43DD5DE65DCAA4FCB9A9B5C92CBCC21624DC0F5C555F06DA0B68752BC59F7EF058006B1FC3E0788F50BC59A6F2FCB638C9EB5CAA58EC1C675AAABA8595FD4E8CD28CEAE3BD8D5972D26BDEF92D0D6B28E278649D88FDD8C8155EC4CBE309648A188C22138C81D69B7562DA7EF4F30ED3C7D6B6BC17ABDB68FE6F991A8DC7A9AF3F15071AAE6A5AAF85EF6BEFA187D4B0D4F0F19422E5CDB4B5E9E4676B78D7AEEDCDBD9794AAC33B5715D2DCB595869B1C67646C5704F4AE6AD3C7F05AB88BECA84BF19C51AE6993788951A399A30FD81AE9CB3053CB1BF6EED15F339731FAE55AD4D5087273DFAED639AD62F5AC7518DADAE0C819B9553537899A6D656CD12030E7196C62964F073E813C77134E6619CE18E6BB3B630788B4C62B12C6D02F502AE8E64B0D155A7B54BDA7DBE46F81AF47090E551F6953F9AF6FC0E5E38E6F0869E12376B8F3D79C738AA9A069864BA92E84FE4963B8AE719A824F107D925B88664F336640DDCE2A3F0F4CFAF5E332318D51BA0AEE7997B4C34B0F8B775F6A5FCDDB435CCB095DDF0B4A1FBC96ADDFE66B789B51F2DA18CF1838CFAD60EB3A9CF0C719442A08ED5D9EB5E13FED58A29C391E48C9F7AC49EDE3D4C0B7D8018BE5CD712C4617076C6615DD754FA1DF972CD9E1145B49C3ECD97E67FFD9');
CREATE TABLE handoff_heartbeats (
	marketplace TEXT NOT NULL, 
	swept_at DATETIME, 
	inbox_cursor TEXT, 
	inbox_read_at DATETIME, 
	PRIMARY KEY (marketplace)
);
INSERT INTO "handoff_heartbeats" VALUES('sandbox','2026-03-20 09:00:00.000000',NULL,NULL);
CREATE TABLE handoff_ledger (
	id INTEGER NOT NULL, 
	simulated BOOLEAN NOT NULL, 
	month TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	task_id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	held_pence BIGINT NOT NULL, 
	paid_pence BIGINT NOT NULL, 
	fee_pence BIGINT NOT NULL, 
	tax_pence BIGINT NOT NULL, 
	currency TEXT NOT NULL, 
	native_amount BIGINT NOT NULL, 
	rate TEXT NOT NULL, 
	note TEXT, 
	actor TEXT, 
	hash TEXT NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT handoff_ledger_kind CHECK (kind IN ('reserve', 'settle', 'release', 'adjust')), 
	FOREIGN KEY(task_id) REFERENCES handoff_tasks (id)
);
INSERT INTO "handoff_ledger" VALUES(1,1,'2026-03','default','ho_022385c4a9e2049d','reserve','2026-03-10 09:00:00.000000',715,0,0,0,'GBP',715,'1',NULL,NULL,'6f8da5b768501aa523b63d736384eb25a1b5ba0a8a75b25828851e64ff30cf87');
INSERT INTO "handoff_ledger" VALUES(2,1,'2026-03','default','ho_20ba4e71d9ca3db0','reserve','2026-03-10 09:00:00.000000',715,0,0,0,'GBP',715,'1',NULL,NULL,'2dd2722844f61bbe4d72bb5f307534554f7c5eaedce02c2258bbb05a0fc1233b');
INSERT INTO "handoff_ledger" VALUES(3,1,'2026-03','default','ho_022385c4a9e2049d','release','2026-03-20 09:00:00.000000',-715,0,0,0,'GBP',715,'1',NULL,NULL,'08e1e19d35921a0cfc7aaa391c31cea3e7f60106bd3db2df44ac84666920e682');
INSERT INTO "handoff_ledger" VALUES(4,1,'2026-03','default','ho_20ba4e71d9ca3db0','settle','2026-03-20 09:00:00.000000',-715,715,65,0,'GBP',715,'1',NULL,NULL,'cf9b9a1ad019967961211e3359d8f51e17a2c3dddc9dc1b96ee17736d5017f10');
INSERT INTO "handoff_ledger" VALUES(5,1,'2026-03','default','ho_9a52d19508d7f7b4','reserve','2026-03-20 09:00:00.000000',715,0,0,0,'GBP',715,'1',NULL,NULL,'89616d9987db5dd72f1d2e292e688c242536d0d0e74bef56d5b9b2a27fe0e48a');
INSERT INTO "handoff_ledger" VALUES(6,1,'2026-03','default','ho_de59259b9ea07bd2','reserve','2026-03-20 09:00:00.000000',715,0,0,0,'GBP',715,'1',NULL,NULL,'7c57cd284be87f7d4eb076c911f7a0ac7397ec0b01859c735a42234882155332');
INSERT INTO "handoff_ledger" VALUES(7,1,'2026-03','default','ho_01d36122e90ad51c','reserve','2026-03-20 09:00:00.000000',715,0,0,0,'GBP',715,'1',NULL,NULL,'08211dcede2af081bdfd1108efbbe7caddae039bbbf680576eb2d32f32d32966');
INSERT INTO "handoff_ledger" VALUES(8,1,'2026-03','default','ho_a27dd815435a0ebe','reserve','2026-03-20 09:00:00.000000',715,0,0,0,'GBP',715,'1',NULL,NULL,'3e7cfe8a4f4e10463f26d1e8d32f89494966d69f7cfb8f79818a7919dac2b6ab');
INSERT INTO "handoff_ledger" VALUES(9,1,'2026-03','default','ho_a27dd815435a0ebe','release','2026-03-20 09:00:00.000000',-715,0,0,0,'GBP',715,'1',NULL,NULL,'6c960917dfcf06f31f9ab9b30eea3310693c0d2f27413af2f96c9450188f736a');
INSERT INTO "handoff_ledger" VALUES(10,1,'2026-03','default','ho_928a146cf2e47969','reserve','2026-03-20 09:00:00.000000',715,0,0,0,'GBP',715,'1',NULL,NULL,'2fdf7d2473efca00c7cc6c986c31aec06d741d000a83aeaa57674399034070a5');
INSERT INTO "handoff_ledger" VALUES(11,1,'2026-03','default','ho_bb226e947ceed1cb','reserve','2026-03-20 09:00:00.000000',1320,0,0,0,'GBP',1320,'1',NULL,NULL,'a3565746bdf0ed948405aed41cc7636873ed4a03d8d0fa961da9fd83e4bbb8c0');
INSERT INTO "handoff_ledger" VALUES(12,1,'2026-03','default','ho_9a52d19508d7f7b4','adjust','2026-03-20 09:00:00.000000',0,20,0,0,'GBP',0,'1','A bank charge','finance','6bc86ee95cef69f7865e8e240d17a40c7d690801390dd0490552c3e820a8a07a');
INSERT INTO "handoff_ledger" VALUES(13,1,'2026-03','default','ho_a1ff32ec4f6bbd3f','reserve','2026-03-20 09:00:00.000000',715,0,0,0,'GBP',715,'1',NULL,NULL,'08e251a1eedaaaf0681cb535eadea81e09f61961ff658b0e610997c259cfab3b');
CREATE TABLE handoff_likenesses (
	id INTEGER NOT NULL, 
	task_id TEXT NOT NULL, 
	simulated BOOLEAN NOT NULL, 
	digest TEXT NOT NULL, 
	tone_0 INTEGER NOT NULL, 
	tone_1 INTEGER NOT NULL, 
	tone_2 INTEGER NOT NULL, 
	tone_3 INTEGER NOT NULL, 
	cells BLOB NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(task_id) REFERENCES handoff_tasks (id)
);
INSERT INTO "handoff_likenesses" VALUES(1,'ho_9a52d19508d7f7b4',1,'77e15ef3e9c3e171e9bfb0dc97dea12e4c75c444b36d63935eadb7c269a57fe7',115,121,131,137,X'4666A8B892633A303A517A8D836B4D3E4468A4B6ADB5D6DDCAB0928588774E3B415F9DB1946D483B455978857E6B52464C6BA1B4ACB1C9D1CCB28F7E8273554439528BA698846E666B7273726E675B585E769AA8A6A2A5B7CDC08A6D6F6D655F2C4070929A9C9C9FA0906E5C5D656A6E74808F989C917C95CAC781595A68777F343F5C798E9BA6B0B297624C586E7C817D7E8492A29A7C83ADA7725A667681885552515C70808E9CA68C5443648296937E737B96B8BBA18471625A6B8D94847A72634B4656687989947C4B446E91A297796B7B9CC4CEB68345304A79AAAE866E816C4A3E4F68838C806D5B5E73878F8A78778A9EACAC987043324E79A0A78A7A7C6C4F435073A19C6E5F788278706C707C8DA39E836B605A585B616F818A8C8D776C534A5880B3A564598D9978605C637892AFA2704D4251717D726D737F8C95746B56526588AF9C5A538A9571616E727085AAAC896E5C637A817B7F898C817C6C65555A7491A68D5653838967678C8B666D9EB7B19F8A8082838594A89E79655E584D577490A48D5F5E8789636B9E9B68669EC3C3B49D8B8486929BA295786944403D4A688AA89F76749A92686BA0A17273ADCBC1AD9786828BA19979708691383738456182A4A58784A1976C6FA4A6787EB8CDB79E8B807E8EA791565797B856585D66747E877F6D748A8C7889BCB17172B3CBA98E7E7677869E885362B1D6868C9498947F5F494752697985A9D6BC655BA8BF9678706E6E77897D6381CAED98A1AEAE9F7B493339485E768DB4D8B95E56A3B47F666F7572747A767093D5F36E7A9194846B5750566780878494B2A1686CB1AF6A5A8497897E7C78748EC4DD3848646D6161767E7F91ADA27A6A7D83758ABEA8554E9BBCA58E857A7080A6BA464A555B5E7190999197ACA580675E60698DBEA64E4795BBAE998476717B8D9694825E5C7D9AABA4897D8591978456434A73AFA35441759AA79D7E6F767A7773D1AE6E659EBFBEA680655F77A799553237609E9B5D415A7D9F9D75697B77645AC6A87374AECEC3AA88654D61948F513A506E857C5A5165839A926B60736B50439D8C7281B6CDBCAA96754A4B75764D54838E6F5B5667879898826057635D40347E808197B9C0A9988C70464468715B6FA1A0664B577397A4967A554C615E3F2E9198A8B6BDAE896C61514155859075779699766566707E8D937B4B44696D4B39ACB8CFD2BC96653F3031426FABB9957F7C828A85716661739180464477825E4BA6B3C4C7B48F6043393C4E79AEC1AA8B706E858269585A71968E5A577D866E5D808388939F987F7579756B748CA8B9A26F5966604949698AA4A58B7D7A787573625D576A8EA09A9FAEA584707292C0B36D494B432E40779CACB3B29C776B7A85524B425888A4A6B3C3B78C6F6787C3B96F424137233B7DA4AFBCC5AB76657E8D8E626B716E7E6EB077768083716B8A6A84809887907394608C83637C7A9C817884A47F6778A37E74865C6F6D667E7463');
INSERT INTO "handoff_likenesses" VALUES(2,'ho_01d36122e90ad51c',1,'77e15ef3e9c3e171e9bfb0dc97dea12e4c75c444b36d63935eadb7c269a57fe7',115,121,131,137,X'4666A8B892633A303A517A8D836B4D3E4468A4B6ADB5D6DDCAB0928588774E3B415F9DB1946D483B455978857E6B52464C6BA1B4ACB1C9D1CCB28F7E8273554439528BA698846E666B7273726E675B585E769AA8A6A2A5B7CDC08A6D6F6D655F2C4070929A9C9C9FA0906E5C5D656A6E74808F989C917C95CAC781595A68777F343F5C798E9BA6B0B297624C586E7C817D7E8492A29A7C83ADA7725A667681885552515C70808E9CA68C5443648296937E737B96B8BBA18471625A6B8D94847A72634B4656687989947C4B446E91A297796B7B9CC4CEB68345304A79AAAE866E816C4A3E4F68838C806D5B5E73878F8A78778A9EACAC987043324E79A0A78A7A7C6C4F435073A19C6E5F788278706C707C8DA39E836B605A585B616F818A8C8D776C534A5880B3A564598D9978605C637892AFA2704D4251717D726D737F8C95746B56526588AF9C5A538A9571616E727085AAAC896E5C637A817B7F898C817C6C65555A7491A68D5653838967678C8B666D9EB7B19F8A8082838594A89E79655E584D577490A48D5F5E8789636B9E9B68669EC3C3B49D8B8486929BA295786944403D4A688AA89F76749A92686BA0A17273ADCBC1AD9786828BA19979708691383738456182A4A58784A1976C6FA4A6787EB8CDB79E8B807E8EA791565797B856585D66747E877F6D748A8C7889BCB17172B3CBA98E7E7677869E885362B1D6868C9498947F5F494752697985A9D6BC655BA8BF9678706E6E77897D6381CAED98A1AEAE9F7B493339485E768DB4D8B95E56A3B47F666F7572747A767093D5F36E7A9194846B5750566780878494B2A1686CB1AF6A5A8497897E7C78748EC4DD3848646D6161767E7F91ADA27A6A7D83758ABEA8554E9BBCA58E857A7080A6BA464A555B5E7190999197ACA580675E60698DBEA64E4795BBAE998476717B8D9694825E5C7D9AABA4897D8591978456434A73AFA35441759AA79D7E6F767A7773D1AE6E659EBFBEA680655F77A799553237609E9B5D415A7D9F9D75697B77645AC6A87374AECEC3AA88654D61948F513A506E857C5A5165839A926B60736B50439D8C7281B6CDBCAA96754A4B75764D54838E6F5B5667879898826057635D40347E808197B9C0A9988C70464468715B6FA1A0664B577397A4967A554C615E3F2E9198A8B6BDAE896C61514155859075779699766566707E8D937B4B44696D4B39ACB8CFD2BC96653F3031426FABB9957F7C828A85716661739180464477825E4BA6B3C4C7B48F6043393C4E79AEC1AA8B706E858269585A71968E5A577D866E5D808388939F987F7579756B748CA8B9A26F5966604949698AA4A58B7D7A787573625D576A8EA09A9FAEA584707292C0B36D494B432E40779CACB3B29C776B7A85524B425888A4A6B3C3B78C6F6787C3B96F424137233B7DA4AFBCC5AB76657E8D8E626B716E7E6EB077768083716B8A6A84809887907394608C83637C7A9C817884A47F6778A37E74865C6F6D667E7463');
CREATE TABLE handoff_refusals (
	id INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	simulated BOOLEAN NOT NULL, 
	month TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	code TEXT NOT NULL, 
	asked_pence BIGINT NOT NULL, 
	reason TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "handoff_refusals" VALUES(1,'2026-03-20 09:00:00.000000',1,'2026-03','default','packet_cap',715,'checkpoint_stall');
CREATE TABLE handoff_schema_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT handoff_schema_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "handoff_schema_version" VALUES('0001');
CREATE TABLE handoff_sessions (
	digest TEXT NOT NULL, 
	name TEXT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (digest), 
	FOREIGN KEY(name) REFERENCES handoff_users (name)
);
INSERT INTO "handoff_sessions" VALUES('bf2b024b0209720eda8ca6c484761c38cefe2c2a298011abbcb9ea7391f1ec1d','finance','2026-12-26 19:21:12.555140');
CREATE TABLE handoff_sign_in_attempts (
	digest TEXT NOT NULL, 
	since DATETIME NOT NULL, 
	attempts INTEGER NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "handoff_sign_in_attempts" VALUES('6382b3cc881412b77bfcaeed026001c00d9e3025e66c20f6e7e92f079851462a','2026-12-26 07:21:12.920055',1);
CREATE TABLE handoff_submissions (
	task_id TEXT NOT NULL, 
	id TEXT NOT NULL, 
	state TEXT NOT NULL, 
	submitted_at DATETIME NOT NULL, 
	first_seen_at DATETIME NOT NULL, 
	auto_accept_at DATETIME NOT NULL, 
	decide_by DATETIME NOT NULL, 
	text TEXT NOT NULL, 
	files JSON NOT NULL, 
	judgement JSON, 
	decision TEXT, 
	decided_by TEXT, 
	reviewer TEXT, 
	reason TEXT, 
	decided_at DATETIME, 
	refusal TEXT, 
	disputed_at DATETIME, 
	paid_at DATETIME, 
	closed_at DATETIME, 
	PRIMARY KEY (task_id, id), 
	FOREIGN KEY(task_id) REFERENCES handoff_tasks (id)
);
INSERT INTO "handoff_submissions" VALUES('ho_20ba4e71d9ca3db0','sub_ef0cd9be55505025','paid','2026-03-10 09:00:00.000000','2026-03-20 09:00:00.000000','2026-03-19 09:00:00.000000','2026-03-18 09:00:00.000000','Open 9 to 5, Monday to Saturday.','[]','{"verdict": "unsure", "reason": "The task has no checks, so a person must look.", "checks": [], "values": {}}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000');
INSERT INTO "handoff_submissions" VALUES('ho_de59259b9ea07bd2','sub_e0f1bc2100013cfe','disputed','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000','2026-03-29 09:00:00.000000','2026-03-28 09:00:00.000000','No.','[]','{"verdict": "fail", "reason": "The listing asks for 1 photo, and none counted. Each must be a different picture, at least 200 pixels on its shorter side. The note has 3 characters, and needs at least 10.", "checks": [{"type": "photos", "verdict": "fail", "reason": "The listing asks for 1 photo, and none counted. Each must be a different picture, at least 200 pixels on its shorter side.", "values": {}}, {"type": "text", "verdict": "fail", "reason": "The note has 3 characters, and needs at least 10.", "values": {}}], "values": {}}','rejected','checks',NULL,'The listing asks for 1 photo, and none counted. Each must be a different picture, at least 200 pixels on its shorter side. The note has 3 characters, and needs at least 10.','2026-03-20 09:00:00.000000',NULL,'2026-03-20 09:00:00.000000',NULL,NULL);
INSERT INTO "handoff_submissions" VALUES('ho_9a52d19508d7f7b4','sub_c297602f34f985ee','disputed','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000','2026-03-29 09:00:00.000000','2026-03-28 09:00:00.000000','Open 9 to 5, Monday to Saturday.','[{"name": "front.jpg", "sha256": "30025e73c3f9d2aa65217357217fcec3493a18408a1d07a758bb2373ad87ffde", "size_bytes": 1581, "problem": null}]','{"verdict": "fail", "reason": "The listing asks for 1 photo, and none counted. Each must be a different picture, at least 200 pixels on its shorter side.", "checks": [{"type": "photos", "verdict": "fail", "reason": "The listing asks for 1 photo, and none counted. Each must be a different picture, at least 200 pixels on its shorter side.", "values": {}}, {"type": "not_reused", "verdict": "pass", "reason": "No photo has been seen before.", "values": {}}], "values": {}}','rejected','checks',NULL,'The listing asks for 1 photo, and none counted. Each must be a different picture, at least 200 pixels on its shorter side.','2026-03-20 09:00:00.000000',NULL,'2026-03-20 09:00:00.000000',NULL,NULL);
INSERT INTO "handoff_submissions" VALUES('ho_01d36122e90ad51c','sub_b541a180cc4c57d0','pending','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000','2026-03-29 09:00:00.000000','2026-03-28 09:00:00.000000','Shut on Sundays; café next door.','[{"name": "front.jpg", "sha256": "30025e73c3f9d2aa65217357217fcec3493a18408a1d07a758bb2373ad87ffde", "size_bytes": 1581, "problem": null}]','{"verdict": "unsure", "reason": "The task has no checks, so a person must look.", "checks": [], "values": {}}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE handoff_tasks (
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	marketplace TEXT NOT NULL, 
	simulated BOOLEAN NOT NULL, 
	month TEXT NOT NULL, 
	status TEXT NOT NULL, 
	packet JSON NOT NULL, 
	listing JSON NOT NULL, 
	quote JSON NOT NULL, 
	redactions JSON NOT NULL, 
	warnings JSON NOT NULL, 
	on_fail TEXT NOT NULL, 
	checks_altered BOOLEAN NOT NULL, 
	fingerprint TEXT NOT NULL, 
	field_digests JSON NOT NULL, 
	outline TEXT, 
	private_digests JSON NOT NULL, 
	replayable BOOLEAN NOT NULL, 
	idempotency_digest TEXT, 
	retry_of TEXT, 
	listing_id TEXT, 
	first_sent_at DATETIME, 
	last_sent_at DATETIME, 
	approve_by DATETIME, 
	approved_at DATETIME, 
	cancel_requested_at DATETIME, 
	attention TEXT, 
	created_at DATETIME NOT NULL, 
	deadline DATETIME NOT NULL, 
	outcome_by DATETIME, 
	ended_at DATETIME, 
	outcome JSON, 
	next_action_at DATETIME, 
	decide_by DATETIME, 
	woken BOOLEAN NOT NULL, 
	failures INTEGER NOT NULL, 
	lease_token TEXT, 
	lease_until DATETIME, 
	PRIMARY KEY (id), 
	CONSTRAINT handoff_never_forgotten CHECK (ended_at IS NOT NULL OR next_action_at IS NOT NULL)
);
INSERT INTO "handoff_tasks" VALUES('ho_022385c4a9e2049d','default','sandbox',1,'2026-03','expired','{"goal": "Confirm that a bakery still trades", "reason": "checkpoint_stall", "last_verified": "directory entry parsed", "tried": ["loaded its site twice"], "ask": "Photograph the bakery''s front and note its hours. Errand: expired", "accept_if": "One photo of the front, and the hours in the note", "deadline_hours": 48, "spend_cap_pence": 1500, "checks": [{"type": "photos", "min": 1, "min_side_px": 200}, {"type": "text", "min_chars": 10, "max_chars": null, "contains": []}], "on_fail": null, "payout_pence": 650, "slots": 1, "title": null, "estimated_minutes": null, "location": null, "to": "marketplace", "assignee": null, "public": [], "private": [], "context": null, "labels": {}}','{"reference": "ho_022385c4a9e2049d", "title": "Photograph the bakery''s front and note its hours. Errand: expired", "description": "What to do\nPhotograph the bakery''s front and note its hours. Errand: expired\n\nWhy\nConfirm that a bakery still trades\n\nBy when\nThursday 12 March 2026, 09:00 UTC\n\nPay\n\u00a36.50 for accepted work.\n\nWhat will be accepted\nOne photo of the front, and the hours in the note\n- Attach at least 1 photo, no smaller than 200 pixels on its shorter side.\n- Write a note of at least 10 characters.", "acceptance": "One photo of the front, and the hours in the note\n- Attach at least 1 photo, no smaller than 200 pixels on its shorter side.\n- Write a note of at least 10 characters.", "evidence": ["photo", "text"], "payout": 650, "currency": "GBP", "slots": 1, "posted_at": "2026-03-10T09:00:00Z", "deadline": "2026-03-12T09:00:00Z", "location": null, "estimated_minutes": null, "quoted_total": null}','{"payout_pence": 650, "fee_pence": 65, "tax_pence": 0, "slots": 1, "total_pence": 715, "currency": "GBP", "native_total": 715, "rate": "1", "margin_pence": 0}','[]','[]','reject',0,'ac25c84c3135cd6904832dc2d8a0fd89f93a0b10100ab20e4168dacc1a0a3441','{"goal": "7c43f544db0ea54fcccd3cf838d2d3c584a112f77cbad1f3d02ce50ab08dd835", "ask": "0b16f7f76ec4ee8b60b3183ff40fc27b282898da70b6bce5a4223ad280bb19c0", "accept_if": "33146653668db8bcace259a94eb9bb02100308cc4b9cfeab39c4f742bed6266f", "deadline_hours": "98010bd9270f9b100b6214a21754fd33bdc8d41b2bc9f9dd16ff54d3c34ffd71", "spend_cap_pence": "9f69998560dcfd8016442e0a32e959191df095817a164ce844c64ec5a8b0cc1b", "checks": "918692232c04ab1b908b5b4dd06b4a3e785e18cca300ffe8a1d7bd787c3a9fe6", "payout_pence": "2099a9b5f777e242d1f9e19d27e232cc71e2fa7964fc988a319fce5671ca7f73"}',NULL,'{}',1,NULL,NULL,'lst_12d8f773b5cc64d0','2026-03-10 09:00:00.000000','2026-03-10 09:00:00.000000',NULL,NULL,NULL,NULL,'2026-03-10 09:00:00.000000','2026-03-12 09:00:00.000000','2026-03-19 09:00:00.000000','2026-03-20 09:00:00.000000','{"id": "ho_022385c4a9e2049d", "status": "expired", "verified": false, "paid_pence": 0, "disputed_pence": 0, "submissions": [], "simulated": true, "ended_at": "2026-03-20T09:00:00Z", "note": null}',NULL,NULL,0,0,NULL,NULL);
INSERT INTO "handoff_tasks" VALUES('ho_20ba4e71d9ca3db0','default','sandbox',1,'2026-03','accepted','{"goal": "Confirm that a bakery still trades", "reason": "checkpoint_stall", "last_verified": "directory entry parsed", "tried": ["loaded its site twice"], "ask": "Photograph the bakery''s front and note its hours. Errand: unverified", "accept_if": "One photo of the front, and the hours in the note", "deadline_hours": 48, "spend_cap_pence": 1500, "checks": [], "on_fail": null, "payout_pence": 650, "slots": 1, "title": null, "estimated_minutes": null, "location": null, "to": "marketplace", "assignee": null, "public": [], "private": [], "context": null, "labels": {}}','{"reference": "ho_20ba4e71d9ca3db0", "title": "Photograph the bakery''s front and note its hours. Errand: unverified", "description": "What to do\nPhotograph the bakery''s front and note its hours. Errand: unverified\n\nWhy\nConfirm that a bakery still trades\n\nBy when\nThursday 12 March 2026, 09:00 UTC\n\nPay\n\u00a36.50 for accepted work.\n\nWhat will be accepted\nOne photo of the front, and the hours in the note", "acceptance": "One photo of the front, and the hours in the note", "evidence": [], "payout": 650, "currency": "GBP", "slots": 1, "posted_at": "2026-03-10T09:00:00Z", "deadline": "2026-03-12T09:00:00Z", "location": null, "estimated_minutes": null, "quoted_total": null}','{"payout_pence": 650, "fee_pence": 65, "tax_pence": 0, "slots": 1, "total_pence": 715, "currency": "GBP", "native_total": 715, "rate": "1", "margin_pence": 0}','[]','[]','reject',0,'8de940f2291134baf8e2236f58a8424f97dcdcfc9d28a8857cb7ab81293ce2e7','{"goal": "7c43f544db0ea54fcccd3cf838d2d3c584a112f77cbad1f3d02ce50ab08dd835", "ask": "9b60353b57edad5ab962d60e70058ccf63b10ceb880f5a63c2cd262a6198e128", "accept_if": "33146653668db8bcace259a94eb9bb02100308cc4b9cfeab39c4f742bed6266f", "deadline_hours": "98010bd9270f9b100b6214a21754fd33bdc8d41b2bc9f9dd16ff54d3c34ffd71", "spend_cap_pence": "9f69998560dcfd8016442e0a32e959191df095817a164ce844c64ec5a8b0cc1b", "payout_pence": "2099a9b5f777e242d1f9e19d27e232cc71e2fa7964fc988a319fce5671ca7f73"}',NULL,'{}',1,NULL,NULL,'lst_297bc41226b834fb','2026-03-10 09:00:00.000000','2026-03-10 09:00:00.000000',NULL,NULL,NULL,NULL,'2026-03-10 09:00:00.000000','2026-03-12 09:00:00.000000','2026-03-19 09:00:00.000000','2026-03-20 09:00:00.000000','{"id": "ho_20ba4e71d9ca3db0", "status": "accepted", "verified": false, "paid_pence": 715, "disputed_pence": 0, "submissions": [{"id": "sub_ef0cd9be55505025", "verdict": "unsure", "text": "Open 9 to 5, Monday to Saturday.", "files": [], "values": {}, "checks": [], "decision": "accepted", "decided_by": "marketplace", "reason": "The work was accepted on the marketplace.", "verified": false}], "simulated": true, "ended_at": "2026-03-20T09:00:00Z", "note": null}',NULL,NULL,0,0,NULL,NULL);
INSERT INTO "handoff_tasks" VALUES('ho_9a52d19508d7f7b4','default','sandbox',1,'2026-03','rejected','{"goal": "Confirm that a bakery still trades", "reason": "checkpoint_stall", "last_verified": "directory entry parsed", "tried": ["loaded its site twice"], "ask": "Photograph the bakery''s front and note its hours. Errand: accepted", "accept_if": "One photo of the front, and the hours in the note", "deadline_hours": 48, "spend_cap_pence": 1500, "checks": [{"type": "photos", "min": 1, "min_side_px": 200}, {"type": "not_reused"}], "on_fail": null, "payout_pence": 650, "slots": 1, "title": null, "estimated_minutes": null, "location": null, "to": "marketplace", "assignee": null, "public": [], "private": [], "context": null, "labels": {"team": "maps"}}','{"reference": "ho_9a52d19508d7f7b4", "title": "Photograph the bakery''s front and note its hours. Errand: accepted", "description": "What to do\nPhotograph the bakery''s front and note its hours. Errand: accepted\n\nWhy\nConfirm that a bakery still trades\n\nBy when\nSunday 22 March 2026, 09:00 UTC\n\nPay\n\u00a36.50 for accepted work.\n\nWhat will be accepted\nOne photo of the front, and the hours in the note\n- Attach at least 1 photo, no smaller than 200 pixels on its shorter side.\n- Do not send a photo that has been sent for another task.", "acceptance": "One photo of the front, and the hours in the note\n- Attach at least 1 photo, no smaller than 200 pixels on its shorter side.\n- Do not send a photo that has been sent for another task.", "evidence": ["photo"], "payout": 650, "currency": "GBP", "slots": 1, "posted_at": "2026-03-20T09:00:00Z", "deadline": "2026-03-22T09:00:00Z", "location": null, "estimated_minutes": null, "quoted_total": null}','{"payout_pence": 650, "fee_pence": 65, "tax_pence": 0, "slots": 1, "total_pence": 715, "currency": "GBP", "native_total": 715, "rate": "1", "margin_pence": 0}','[]','[]','reject',0,'b15c07adf3f1325e3cfbe6f78d9878a9dd981c36df04826ca5d62158c72d0a07','{"goal": "7c43f544db0ea54fcccd3cf838d2d3c584a112f77cbad1f3d02ce50ab08dd835", "ask": "92886fff2cfa469ce0d8d44a2b8b9f992f7e69559630e88369e73fa6adba4502", "accept_if": "33146653668db8bcace259a94eb9bb02100308cc4b9cfeab39c4f742bed6266f", "deadline_hours": "98010bd9270f9b100b6214a21754fd33bdc8d41b2bc9f9dd16ff54d3c34ffd71", "spend_cap_pence": "9f69998560dcfd8016442e0a32e959191df095817a164ce844c64ec5a8b0cc1b", "checks": "8762da69bf25785afe72a40f49c83365ba02542d17875a76d4ffaec77cabc335", "payout_pence": "2099a9b5f777e242d1f9e19d27e232cc71e2fa7964fc988a319fce5671ca7f73"}',NULL,'{}',1,'0bafe22156d2698c143b86040446d366ead863ba600d5c924f3d15c786ef4057',NULL,'lst_85581960a73646ae','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000',NULL,NULL,NULL,NULL,'2026-03-20 09:00:00.000000','2026-03-22 09:00:00.000000','2026-03-29 09:00:00.000000','2026-03-20 09:00:00.000000','{"id": "ho_9a52d19508d7f7b4", "status": "rejected", "verified": false, "paid_pence": 0, "disputed_pence": 715, "submissions": [{"id": "sub_c297602f34f985ee", "verdict": "fail", "text": "Open 9 to 5, Monday to Saturday.", "files": [{"name": "front.jpg", "sha256": "30025e73c3f9d2aa65217357217fcec3493a18408a1d07a758bb2373ad87ffde", "size_bytes": 1581, "problem": null}], "values": {}, "checks": [{"type": "photos", "verdict": "fail", "reason": "The listing asks for 1 photo, and none counted. Each must be a different picture, at least 200 pixels on its shorter side.", "values": {}}, {"type": "not_reused", "verdict": "pass", "reason": "No photo has been seen before.", "values": {}}], "decision": "rejected", "decided_by": "checks", "reason": "The listing asks for 1 photo, and none counted. Each must be a different picture, at least 200 pixels on its shorter side.", "verified": false}], "simulated": true, "ended_at": "2026-03-20T09:00:00Z", "note": null}','2026-03-20 09:00:00.000000',NULL,0,0,NULL,NULL);
INSERT INTO "handoff_tasks" VALUES('ho_de59259b9ea07bd2','default','sandbox',1,'2026-03','rejected','{"goal": "Confirm that a bakery still trades", "reason": "checkpoint_stall", "last_verified": "directory entry parsed", "tried": ["loaded its site twice"], "ask": "Photograph the bakery''s front and note its hours. Errand: disputed", "accept_if": "One photo of the front, and the hours in the note", "deadline_hours": 48, "spend_cap_pence": 1500, "checks": [{"type": "photos", "min": 1, "min_side_px": 200}, {"type": "text", "min_chars": 10, "max_chars": null, "contains": []}], "on_fail": null, "payout_pence": 650, "slots": 1, "title": null, "estimated_minutes": null, "location": null, "to": "marketplace", "assignee": null, "public": [], "private": [], "context": null, "labels": {}}','{"reference": "ho_de59259b9ea07bd2", "title": "Photograph the bakery''s front and note its hours. Errand: disputed", "description": "What to do\nPhotograph the bakery''s front and note its hours. Errand: disputed\n\nWhy\nConfirm that a bakery still trades\n\nBy when\nSunday 22 March 2026, 09:00 UTC\n\nPay\n\u00a36.50 for accepted work.\n\nWhat will be accepted\nOne photo of the front, and the hours in the note\n- Attach at least 1 photo, no smaller than 200 pixels on its shorter side.\n- Write a note of at least 10 characters.", "acceptance": "One photo of the front, and the hours in the note\n- Attach at least 1 photo, no smaller than 200 pixels on its shorter side.\n- Write a note of at least 10 characters.", "evidence": ["photo", "text"], "payout": 650, "currency": "GBP", "slots": 1, "posted_at": "2026-03-20T09:00:00Z", "deadline": "2026-03-22T09:00:00Z", "location": null, "estimated_minutes": null, "quoted_total": null}','{"payout_pence": 650, "fee_pence": 65, "tax_pence": 0, "slots": 1, "total_pence": 715, "currency": "GBP", "native_total": 715, "rate": "1", "margin_pence": 0}','[]','[]','reject',0,'e67b2de4fa8126ec63ddd8d4d454e4c834f1a0dc0b5a2e0c447016fc10bd39cf','{"goal": "7c43f544db0ea54fcccd3cf838d2d3c584a112f77cbad1f3d02ce50ab08dd835", "ask": "a599a571f0f287cc2b3f6d20fd43ff75c7c936640fa24246f2d2292076aeb32b", "accept_if": "33146653668db8bcace259a94eb9bb02100308cc4b9cfeab39c4f742bed6266f", "deadline_hours": "98010bd9270f9b100b6214a21754fd33bdc8d41b2bc9f9dd16ff54d3c34ffd71", "spend_cap_pence": "9f69998560dcfd8016442e0a32e959191df095817a164ce844c64ec5a8b0cc1b", "checks": "918692232c04ab1b908b5b4dd06b4a3e785e18cca300ffe8a1d7bd787c3a9fe6", "payout_pence": "2099a9b5f777e242d1f9e19d27e232cc71e2fa7964fc988a319fce5671ca7f73"}',NULL,'{}',1,NULL,NULL,'lst_0600d19d81c0785b','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000',NULL,NULL,NULL,NULL,'2026-03-20 09:00:00.000000','2026-03-22 09:00:00.000000','2026-03-29 09:00:00.000000','2026-03-20 09:00:00.000000','{"id": "ho_de59259b9ea07bd2", "status": "rejected", "verified": false, "paid_pence": 0, "disputed_pence": 715, "submissions": [{"id": "sub_e0f1bc2100013cfe", "verdict": "fail", "text": "No.", "files": [], "values": {}, "checks": [{"type": "photos", "verdict": "fail", "reason": "The listing asks for 1 photo, and none counted. Each must be a different picture, at least 200 pixels on its shorter side.", "values": {}}, {"type": "text", "verdict": "fail", "reason": "The note has 3 characters, and needs at least 10.", "values": {}}], "decision": "rejected", "decided_by": "checks", "reason": "The listing asks for 1 photo, and none counted. Each must be a different picture, at least 200 pixels on its shorter side. The note has 3 characters, and needs at least 10.", "verified": false}], "simulated": true, "ended_at": "2026-03-20T09:00:00Z", "note": null}','2026-03-20 09:00:00.000000',NULL,0,0,NULL,NULL);
INSERT INTO "handoff_tasks" VALUES('ho_01d36122e90ad51c','default','sandbox',1,'2026-03','in_review','{"goal": "Confirm that a bakery still trades", "reason": "checkpoint_stall", "last_verified": "directory entry parsed", "tried": ["loaded its site twice"], "ask": "Photograph the bakery''s front and note its hours. Errand: in_review", "accept_if": "One photo of the front, and the hours in the note", "deadline_hours": 48, "spend_cap_pence": 1500, "checks": [], "on_fail": null, "payout_pence": 650, "slots": 1, "title": null, "estimated_minutes": null, "location": null, "to": "marketplace", "assignee": null, "public": [], "private": [], "context": null, "labels": {}}','{"reference": "ho_01d36122e90ad51c", "title": "Photograph the bakery''s front and note its hours. Errand: in_review", "description": "What to do\nPhotograph the bakery''s front and note its hours. Errand: in_review\n\nWhy\nConfirm that a bakery still trades\n\nBy when\nSunday 22 March 2026, 09:00 UTC\n\nPay\n\u00a36.50 for accepted work.\n\nWhat will be accepted\nOne photo of the front, and the hours in the note", "acceptance": "One photo of the front, and the hours in the note", "evidence": [], "payout": 650, "currency": "GBP", "slots": 1, "posted_at": "2026-03-20T09:00:00Z", "deadline": "2026-03-22T09:00:00Z", "location": null, "estimated_minutes": null, "quoted_total": null}','{"payout_pence": 650, "fee_pence": 65, "tax_pence": 0, "slots": 1, "total_pence": 715, "currency": "GBP", "native_total": 715, "rate": "1", "margin_pence": 0}','[]','[]','reject',0,'9bf6d6fdbae5e7127b63f7dcff0d5faac1c615c306556c4593a28b1ac6a7e59a','{"goal": "7c43f544db0ea54fcccd3cf838d2d3c584a112f77cbad1f3d02ce50ab08dd835", "ask": "79c55b76a2598c6fd1f75ca89f7fad38e5a89576b55348e424ad828c34a5e93d", "accept_if": "33146653668db8bcace259a94eb9bb02100308cc4b9cfeab39c4f742bed6266f", "deadline_hours": "98010bd9270f9b100b6214a21754fd33bdc8d41b2bc9f9dd16ff54d3c34ffd71", "spend_cap_pence": "9f69998560dcfd8016442e0a32e959191df095817a164ce844c64ec5a8b0cc1b", "payout_pence": "2099a9b5f777e242d1f9e19d27e232cc71e2fa7964fc988a319fce5671ca7f73"}',NULL,'{}',1,NULL,NULL,'lst_ebaac443cf38bf93','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000',NULL,NULL,NULL,NULL,'2026-03-20 09:00:00.000000','2026-03-22 09:00:00.000000','2026-03-29 09:00:00.000000',NULL,NULL,'2026-03-20 09:00:00.000000','2026-03-28 09:00:00.000000',0,0,NULL,NULL);
INSERT INTO "handoff_tasks" VALUES('ho_a27dd815435a0ebe','default','sandbox',1,'2026-03','cancelled','{"goal": "Confirm that a bakery still trades", "reason": "checkpoint_stall", "last_verified": "directory entry parsed", "tried": ["loaded its site twice"], "ask": "Photograph the bakery''s front and note its hours. Errand: cancelled", "accept_if": "One photo of the front, and the hours in the note", "deadline_hours": 48, "spend_cap_pence": 1500, "checks": [{"type": "photos", "min": 1, "min_side_px": 200}, {"type": "text", "min_chars": 10, "max_chars": null, "contains": []}], "on_fail": null, "payout_pence": 650, "slots": 1, "title": null, "estimated_minutes": null, "location": null, "to": "marketplace", "assignee": null, "public": [], "private": [], "context": null, "labels": {}}','{"reference": "ho_a27dd815435a0ebe", "title": "Photograph the bakery''s front and note its hours. Errand: cancelled", "description": "What to do\nPhotograph the bakery''s front and note its hours. Errand: cancelled\n\nWhy\nConfirm that a bakery still trades\n\nBy when\nSunday 22 March 2026, 09:00 UTC\n\nPay\n\u00a36.50 for accepted work.\n\nWhat will be accepted\nOne photo of the front, and the hours in the note\n- Attach at least 1 photo, no smaller than 200 pixels on its shorter side.\n- Write a note of at least 10 characters.", "acceptance": "One photo of the front, and the hours in the note\n- Attach at least 1 photo, no smaller than 200 pixels on its shorter side.\n- Write a note of at least 10 characters.", "evidence": ["photo", "text"], "payout": 650, "currency": "GBP", "slots": 1, "posted_at": "2026-03-20T09:00:00Z", "deadline": "2026-03-22T09:00:00Z", "location": null, "estimated_minutes": null, "quoted_total": null}','{"payout_pence": 650, "fee_pence": 65, "tax_pence": 0, "slots": 1, "total_pence": 715, "currency": "GBP", "native_total": 715, "rate": "1", "margin_pence": 0}','[]','[]','reject',0,'ccd6f14119f58bb7febb242d637aeab26c2fe64a689d66852129dcd1b667e6cd','{"goal": "7c43f544db0ea54fcccd3cf838d2d3c584a112f77cbad1f3d02ce50ab08dd835", "ask": "c834f87cd32cce98fae2521c0e62287620a741e4aa422cbed5ed6252e42adf08", "accept_if": "33146653668db8bcace259a94eb9bb02100308cc4b9cfeab39c4f742bed6266f", "deadline_hours": "98010bd9270f9b100b6214a21754fd33bdc8d41b2bc9f9dd16ff54d3c34ffd71", "spend_cap_pence": "9f69998560dcfd8016442e0a32e959191df095817a164ce844c64ec5a8b0cc1b", "checks": "918692232c04ab1b908b5b4dd06b4a3e785e18cca300ffe8a1d7bd787c3a9fe6", "payout_pence": "2099a9b5f777e242d1f9e19d27e232cc71e2fa7964fc988a319fce5671ca7f73"}',NULL,'{}',1,NULL,NULL,'lst_ab10b448e16db582','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000',NULL,NULL,'2026-03-20 09:00:00.000000',NULL,'2026-03-20 09:00:00.000000','2026-03-22 09:00:00.000000','2026-03-29 09:00:00.000000','2026-03-20 09:00:00.000000','{"id": "ho_a27dd815435a0ebe", "status": "cancelled", "verified": false, "paid_pence": 0, "disputed_pence": 0, "submissions": [], "simulated": true, "ended_at": "2026-03-20T09:00:00Z", "note": null}',NULL,NULL,0,0,NULL,NULL);
INSERT INTO "handoff_tasks" VALUES('ho_928a146cf2e47969','default','sandbox',1,'2026-03','open','{"goal": "Confirm that a bakery still trades", "reason": "checkpoint_stall", "last_verified": "directory entry parsed", "tried": ["loaded its site twice"], "ask": "Photograph the bakery''s front and note its hours. Errand: open", "accept_if": "One photo of the front, and the hours in the note", "deadline_hours": 48, "spend_cap_pence": 1500, "checks": [{"type": "photos", "min": 1, "min_side_px": 200}, {"type": "text", "min_chars": 10, "max_chars": null, "contains": []}], "on_fail": null, "payout_pence": 650, "slots": 1, "title": "The bakery in [PRIVATE_1]", "estimated_minutes": null, "location": null, "to": "marketplace", "assignee": null, "public": [], "private": [], "context": null, "labels": {}}','{"reference": "ho_928a146cf2e47969", "title": "The bakery in [PRIVATE_1]", "description": "What to do\nPhotograph the bakery''s front and note its hours. Errand: open\n\nWhy\nConfirm that a bakery still trades\n\nBy when\nSunday 22 March 2026, 09:00 UTC\n\nPay\n\u00a36.50 for accepted work.\n\nWhat will be accepted\nOne photo of the front, and the hours in the note\n- Attach at least 1 photo, no smaller than 200 pixels on its shorter side.\n- Write a note of at least 10 characters.\n\nPlease note\nDetails in square brackets were removed for privacy.", "acceptance": "One photo of the front, and the hours in the note\n- Attach at least 1 photo, no smaller than 200 pixels on its shorter side.\n- Write a note of at least 10 characters.", "evidence": ["photo", "text"], "payout": 650, "currency": "GBP", "slots": 1, "posted_at": "2026-03-20T09:00:00Z", "deadline": "2026-03-22T09:00:00Z", "location": null, "estimated_minutes": null, "quoted_total": null}','{"payout_pence": 650, "fee_pence": 65, "tax_pence": 0, "slots": 1, "total_pence": 715, "currency": "GBP", "native_total": 715, "rate": "1", "margin_pence": 0}','[{"field": "title", "kind": "private"}]','[]','reject',0,'a0280d723028e08b50fa4fa0bb55034fca78fa45ef06cbd8c125e33e9bbc32cb','{"goal": "7c43f544db0ea54fcccd3cf838d2d3c584a112f77cbad1f3d02ce50ab08dd835", "ask": "9feede00b7f6891f5f72acca145ca81671e570c9eeb8f6442afb94ab034378e5", "accept_if": "33146653668db8bcace259a94eb9bb02100308cc4b9cfeab39c4f742bed6266f", "deadline_hours": "98010bd9270f9b100b6214a21754fd33bdc8d41b2bc9f9dd16ff54d3c34ffd71", "spend_cap_pence": "9f69998560dcfd8016442e0a32e959191df095817a164ce844c64ec5a8b0cc1b", "checks": "918692232c04ab1b908b5b4dd06b4a3e785e18cca300ffe8a1d7bd787c3a9fe6", "payout_pence": "2099a9b5f777e242d1f9e19d27e232cc71e2fa7964fc988a319fce5671ca7f73", "title": "c69fc48421b6e83e6de53d38b81e6b43022b3427b610ea896d41807081c45aea"}',NULL,'{"88a88e69adb43410616ad0074927cd72631af03aff1435cbff96724a13ad2d8b": 11}',1,NULL,NULL,'lst_d197713b2000de37','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000',NULL,NULL,NULL,NULL,'2026-03-20 09:00:00.000000','2026-03-22 09:00:00.000000','2026-03-29 09:00:00.000000',NULL,NULL,'2026-03-20 09:00:00.000000',NULL,0,0,NULL,NULL);
INSERT INTO "handoff_tasks" VALUES('ho_bb226e947ceed1cb','default','sandbox',1,'2026-03','awaiting_approval','{"goal": "Confirm that a bakery still trades", "reason": "checkpoint_stall", "last_verified": "directory entry parsed", "tried": ["loaded its site twice"], "ask": "Photograph the bakery''s front and note its hours. Errand: awaiting_approval", "accept_if": "One photo of the front, and the hours in the note", "deadline_hours": 48, "spend_cap_pence": 1500, "checks": [{"type": "photos", "min": 1, "min_side_px": 200}, {"type": "text", "min_chars": 10, "max_chars": null, "contains": []}], "on_fail": null, "payout_pence": 1200, "slots": 1, "title": null, "estimated_minutes": null, "location": null, "to": "marketplace", "assignee": null, "public": [], "private": [], "context": null, "labels": {}}','{"reference": "ho_bb226e947ceed1cb", "title": "Photograph the bakery''s front and note its hours. Errand: awaiting_approval", "description": "What to do\nPhotograph the bakery''s front and note its hours. Errand: awaiting_approval\n\nWhy\nConfirm that a bakery still trades\n\nBy when\nSunday 22 March 2026, 09:00 UTC\n\nPay\n\u00a312.00 for accepted work.\n\nWhat will be accepted\nOne photo of the front, and the hours in the note\n- Attach at least 1 photo, no smaller than 200 pixels on its shorter side.\n- Write a note of at least 10 characters.", "acceptance": "One photo of the front, and the hours in the note\n- Attach at least 1 photo, no smaller than 200 pixels on its shorter side.\n- Write a note of at least 10 characters.", "evidence": ["photo", "text"], "payout": 1200, "currency": "GBP", "slots": 1, "posted_at": "2026-03-20T09:00:00Z", "deadline": "2026-03-22T09:00:00Z", "location": null, "estimated_minutes": null, "quoted_total": null}','{"payout_pence": 1200, "fee_pence": 120, "tax_pence": 0, "slots": 1, "total_pence": 1320, "currency": "GBP", "native_total": 1320, "rate": "1", "margin_pence": 0}','[]','[]','reject',0,'59e8b0637042655f5bdceb6f3fc2e9e53fe53bb96dc7289466422ff872235b8b','{"goal": "7c43f544db0ea54fcccd3cf838d2d3c584a112f77cbad1f3d02ce50ab08dd835", "ask": "4128e74c0422d753a55df84ed3cbdae92914a9973a5b4186c3c044b426f5d9ee", "accept_if": "33146653668db8bcace259a94eb9bb02100308cc4b9cfeab39c4f742bed6266f", "deadline_hours": "98010bd9270f9b100b6214a21754fd33bdc8d41b2bc9f9dd16ff54d3c34ffd71", "spend_cap_pence": "9f69998560dcfd8016442e0a32e959191df095817a164ce844c64ec5a8b0cc1b", "checks": "918692232c04ab1b908b5b4dd06b4a3e785e18cca300ffe8a1d7bd787c3a9fe6", "payout_pence": "15197cf7214b58e67cae565e573ffd9aa44bcb81f8ee5d7185dfe8da0a16ef43"}',NULL,'{}',1,NULL,NULL,NULL,NULL,NULL,'2026-03-21 21:00:00.000000',NULL,NULL,NULL,'2026-03-20 09:00:00.000000','2026-03-22 09:00:00.000000','2026-03-29 09:00:00.000000',NULL,NULL,'2026-03-21 12:00:00.000000',NULL,0,0,NULL,NULL);
INSERT INTO "handoff_tasks" VALUES('ho_979a996462c02630','default','in_house',0,'2026-03','in_review','{"goal": "Confirm that a bakery still trades", "reason": "needs_person", "last_verified": "directory entry parsed", "tried": ["loaded its site twice", "Attempt 1 (first): needs_person"], "ask": "Photograph the bakery''s front and note its hours. Errand: in_house", "accept_if": "One photo of the front, and the hours in the note", "deadline_hours": 48, "spend_cap_pence": 0, "checks": [], "on_fail": null, "payout_pence": null, "slots": 1, "title": null, "estimated_minutes": null, "location": null, "to": "on_call", "assignee": null, "public": [], "private": [], "context": {"requested_action": "Refund order 7\nOnly a person may refund.", "error": "Only a person may refund.", "attempts": 1, "seconds_used": 0}, "labels": {}}','{"title": "Photograph the bakery''s front and note its hours. Errand: in_house", "description": "What to do\nPhotograph the bakery''s front and note its hours. Errand: in_house\n\nWhy\nConfirm that a bakery still trades\n\nWhat will settle it\nOne photo of the front, and the hours in the note", "acceptance": "One photo of the front, and the hours in the note", "assignee": null}','{"payout_pence": 0, "fee_pence": 0, "tax_pence": 0, "slots": 1, "total_pence": 0, "currency": "GBP", "native_total": 0, "rate": "1", "margin_pence": 0}','[]','[]','review',0,'c1dc549ccd1008d17a9d7e2fd7d044d830b33adbfba19124c18649e5a4b42881','{"goal": "7c43f544db0ea54fcccd3cf838d2d3c584a112f77cbad1f3d02ce50ab08dd835", "ask": "4bd9dfa0a40bb70404501993aeb09c5234a71a9ce810c8e72b210cbef0347d63", "accept_if": "33146653668db8bcace259a94eb9bb02100308cc4b9cfeab39c4f742bed6266f", "deadline_hours": "98010bd9270f9b100b6214a21754fd33bdc8d41b2bc9f9dd16ff54d3c34ffd71", "spend_cap_pence": "5feceb66ffc86f38d952786c6d696c79c2dbc239dd4e91b46729d73a27fb57e9", "to": "4a9fcd5448de9785273e50d23564c426e8e575e2f7c9b2def8cef0a3f12a69d3", "context": "caa3fd17b87bd2fa5dee3ddde8d669bea5a25c59dd7edeea0bf9819669988342"}',NULL,'{}',1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'2026-03-20 09:00:00.000000','2026-03-22 09:00:00.000000','2026-03-22 09:00:00.000000',NULL,NULL,'2026-03-21 21:00:00.000000','2026-03-22 09:00:00.000000',0,0,NULL,NULL);
INSERT INTO "handoff_tasks" VALUES('ho_a1ff32ec4f6bbd3f','default','sandbox',1,'2026-03','open','{"goal": "Confirm that a bakery still trades", "reason": "checkpoint_stall", "last_verified": "directory entry parsed", "tried": ["loaded its site twice"], "ask": "Photograph the bakery''s front and note its hours. Errand: answered", "accept_if": "One photo of the front, and the hours in the note", "deadline_hours": 48, "spend_cap_pence": 1500, "checks": [], "on_fail": null, "payout_pence": 650, "slots": 1, "title": null, "estimated_minutes": null, "location": null, "to": "marketplace", "assignee": null, "public": [], "private": [], "context": null, "labels": {}}','{"reference": "ho_a1ff32ec4f6bbd3f", "title": "Photograph the bakery''s front and note its hours. Errand: answered", "description": "What to do\nPhotograph the bakery''s front and note its hours. Errand: answered\n\nWhy\nConfirm that a bakery still trades\n\nBy when\nSunday 22 March 2026, 09:00 UTC\n\nPay\n\u00a36.50 for accepted work.\n\nWhat will be accepted\nOne photo of the front, and the hours in the note", "acceptance": "One photo of the front, and the hours in the note", "evidence": [], "payout": 650, "currency": "GBP", "slots": 1, "posted_at": "2026-03-20T09:00:00Z", "deadline": "2026-03-22T09:00:00Z", "location": null, "estimated_minutes": null, "quoted_total": null}','{"payout_pence": 650, "fee_pence": 65, "tax_pence": 0, "slots": 1, "total_pence": 715, "currency": "GBP", "native_total": 715, "rate": "1", "margin_pence": 0}','[]','[]','reject',0,'03a2f4c82b500d04e37e0158ec44b135452e53a675fd585dc2fc982a10ff63d0','{"goal": "7c43f544db0ea54fcccd3cf838d2d3c584a112f77cbad1f3d02ce50ab08dd835", "ask": "ae2e40e1abff9f53180e6dd31bdf54aa29d06564252570a9e58dd5a6efd2f1ff", "accept_if": "33146653668db8bcace259a94eb9bb02100308cc4b9cfeab39c4f742bed6266f", "deadline_hours": "98010bd9270f9b100b6214a21754fd33bdc8d41b2bc9f9dd16ff54d3c34ffd71", "spend_cap_pence": "9f69998560dcfd8016442e0a32e959191df095817a164ce844c64ec5a8b0cc1b", "payout_pence": "2099a9b5f777e242d1f9e19d27e232cc71e2fa7964fc988a319fce5671ca7f73"}',NULL,'{}',1,NULL,NULL,'lst_18b27788a05d327b','2026-03-20 09:00:00.000000','2026-03-20 09:00:00.000000',NULL,NULL,NULL,NULL,'2026-03-20 09:00:00.000000','2026-03-22 09:00:00.000000','2026-03-29 09:00:00.000000',NULL,NULL,'2026-03-20 09:00:00.000000',NULL,0,0,NULL,NULL);
CREATE TABLE handoff_timeline (
	id INTEGER NOT NULL, 
	task_id TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	kind TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(task_id) REFERENCES handoff_tasks (id)
);
INSERT INTO "handoff_timeline" VALUES(1,'ho_022385c4a9e2049d','2026-03-10 09:00:00.000000','listed','Listed as lst_12d8f773b5cc64d0.');
INSERT INTO "handoff_timeline" VALUES(2,'ho_20ba4e71d9ca3db0','2026-03-10 09:00:00.000000','listed','Listed as lst_297bc41226b834fb.');
INSERT INTO "handoff_timeline" VALUES(3,'ho_022385c4a9e2049d','2026-03-20 09:00:00.000000','ended','Ended expired.');
INSERT INTO "handoff_timeline" VALUES(4,'ho_20ba4e71d9ca3db0','2026-03-20 09:00:00.000000','submitted','Submission sub_ef0cd9be55505025 arrived.');
INSERT INTO "handoff_timeline" VALUES(5,'ho_20ba4e71d9ca3db0','2026-03-20 09:00:00.000000','judged','Submission sub_ef0cd9be55505025: unsure.');
INSERT INTO "handoff_timeline" VALUES(6,'ho_20ba4e71d9ca3db0','2026-03-20 09:00:00.000000','paid','The marketplace shows submission sub_ef0cd9be55505025 as paid.');
INSERT INTO "handoff_timeline" VALUES(7,'ho_20ba4e71d9ca3db0','2026-03-20 09:00:00.000000','paid_unverified','Submission sub_ef0cd9be55505025 was paid without passing checks or a person''s approval.');
INSERT INTO "handoff_timeline" VALUES(8,'ho_20ba4e71d9ca3db0','2026-03-20 09:00:00.000000','ended','Ended accepted.');
INSERT INTO "handoff_timeline" VALUES(9,'ho_9a52d19508d7f7b4','2026-03-20 09:00:00.000000','listed','Listed as lst_85581960a73646ae.');
INSERT INTO "handoff_timeline" VALUES(10,'ho_de59259b9ea07bd2','2026-03-20 09:00:00.000000','listed','Listed as lst_0600d19d81c0785b.');
INSERT INTO "handoff_timeline" VALUES(11,'ho_01d36122e90ad51c','2026-03-20 09:00:00.000000','listed','Listed as lst_ebaac443cf38bf93.');
INSERT INTO "handoff_timeline" VALUES(12,'ho_a27dd815435a0ebe','2026-03-20 09:00:00.000000','listed','Listed as lst_ab10b448e16db582.');
INSERT INTO "handoff_timeline" VALUES(13,'ho_a27dd815435a0ebe','2026-03-20 09:00:00.000000','cancel_requested','Cancellation was asked for.');
INSERT INTO "handoff_timeline" VALUES(14,'ho_a27dd815435a0ebe','2026-03-20 09:00:00.000000','ended','Ended cancelled.');
INSERT INTO "handoff_timeline" VALUES(15,'ho_928a146cf2e47969','2026-03-20 09:00:00.000000','listed','Listed as lst_d197713b2000de37.');
INSERT INTO "handoff_timeline" VALUES(16,'ho_bb226e947ceed1cb','2026-03-20 09:00:00.000000','approval_waiting','Spending £13.20 needs approval by 2026-03-21 21:00 UTC. Run `handoff review`.');
INSERT INTO "handoff_timeline" VALUES(17,'ho_de59259b9ea07bd2','2026-03-20 09:00:00.000000','submitted','Submission sub_e0f1bc2100013cfe arrived.');
INSERT INTO "handoff_timeline" VALUES(18,'ho_de59259b9ea07bd2','2026-03-20 09:00:00.000000','judged','Submission sub_e0f1bc2100013cfe: fail.');
INSERT INTO "handoff_timeline" VALUES(19,'ho_9a52d19508d7f7b4','2026-03-20 09:00:00.000000','submitted','Submission sub_c297602f34f985ee arrived.');
INSERT INTO "handoff_timeline" VALUES(20,'ho_de59259b9ea07bd2','2026-03-20 09:00:00.000000','decided','Submission sub_e0f1bc2100013cfe rejected by checks. The listing asks for 1 photo, and none counted. Each must be a different picture, at least 200 pixels on its shorter side. The note has 3 characters, and needs at least 10.');
INSERT INTO "handoff_timeline" VALUES(21,'ho_01d36122e90ad51c','2026-03-20 09:00:00.000000','submitted','Submission sub_b541a180cc4c57d0 arrived.');
INSERT INTO "handoff_timeline" VALUES(22,'ho_de59259b9ea07bd2','2026-03-20 09:00:00.000000','disputed','The marketplace shows submission sub_e0f1bc2100013cfe as disputed.');
INSERT INTO "handoff_timeline" VALUES(23,'ho_de59259b9ea07bd2','2026-03-20 09:00:00.000000','ended','Ended rejected.');
INSERT INTO "handoff_timeline" VALUES(24,'ho_01d36122e90ad51c','2026-03-20 09:00:00.000000','judged','Submission sub_b541a180cc4c57d0: unsure.');
INSERT INTO "handoff_timeline" VALUES(25,'ho_01d36122e90ad51c','2026-03-20 09:00:00.000000','review_waiting','Submission sub_b541a180cc4c57d0 needs a review by 2026-03-28 09:00 UTC. Run `handoff review`.');
INSERT INTO "handoff_timeline" VALUES(26,'ho_9a52d19508d7f7b4','2026-03-20 09:00:00.000000','judged','Submission sub_c297602f34f985ee: fail.');
INSERT INTO "handoff_timeline" VALUES(27,'ho_9a52d19508d7f7b4','2026-03-20 09:00:00.000000','decided','Submission sub_c297602f34f985ee rejected by checks. The listing asks for 1 photo, and none counted. Each must be a different picture, at least 200 pixels on its shorter side.');
INSERT INTO "handoff_timeline" VALUES(28,'ho_9a52d19508d7f7b4','2026-03-20 09:00:00.000000','disputed','The marketplace shows submission sub_c297602f34f985ee as disputed.');
INSERT INTO "handoff_timeline" VALUES(29,'ho_9a52d19508d7f7b4','2026-03-20 09:00:00.000000','ended','Ended rejected.');
INSERT INTO "handoff_timeline" VALUES(30,'ho_9a52d19508d7f7b4','2026-03-20 09:00:00.000000','adjusted','finance corrected the books by £0.20: A bank charge');
INSERT INTO "handoff_timeline" VALUES(31,'ho_979a996462c02630','2026-03-20 09:00:00.000000','handoff_waiting','An agent needs an answer (on call) by 2026-03-22 09:00 UTC. Run `handoff review`. Photograph the bakery''s front and note its hours. Errand: in_house');
INSERT INTO "handoff_timeline" VALUES(32,'ho_a1ff32ec4f6bbd3f','2026-03-20 09:00:00.000000','listed','Listed as lst_18b27788a05d327b.');
INSERT INTO "handoff_timeline" VALUES(33,'ho_a1ff32ec4f6bbd3f','2026-03-20 09:00:00.000000','answered','Submission s1 was answered.');
CREATE TABLE handoff_totals (
	simulated BOOLEAN NOT NULL, 
	month TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	held_pence BIGINT NOT NULL, 
	paid_pence BIGINT NOT NULL, 
	last_hash TEXT NOT NULL, 
	PRIMARY KEY (simulated, month, "key"), 
	CONSTRAINT handoff_totals_held CHECK (held_pence >= 0)
);
INSERT INTO "handoff_totals" VALUES(1,'2026-03','default',4895,735,'08e251a1eedaaaf0681cb535eadea81e09f61961ff658b0e610997c259cfab3b');
CREATE TABLE handoff_users (
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	password_hash TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "handoff_users" VALUES('finance','finance','');
CREATE TABLE handoff_waits (
	id INTEGER NOT NULL, 
	resumer TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	call_id TEXT NOT NULL, 
	task_id TEXT NOT NULL, 
	resumed_at DATETIME, 
	due_at DATETIME, 
	attempts INTEGER NOT NULL, 
	last_error TEXT, 
	delivered_at DATETIME, 
	lease_token TEXT, 
	lease_until DATETIME, 
	PRIMARY KEY (id), 
	FOREIGN KEY(task_id) REFERENCES handoff_tasks (id)
);
INSERT INTO "handoff_waits" VALUES(1,'my-agent','run-1','call-1','ho_928a146cf2e47969',NULL,NULL,0,NULL,NULL,NULL,NULL);
CREATE INDEX handoff_alerts_due ON handoff_alerts (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX handoff_cap_changes_key ON handoff_cap_changes ("key");
CREATE INDEX handoff_events_new ON handoff_events (received_at) WHERE handled_at IS NULL;
CREATE INDEX handoff_evidence_age ON handoff_evidence (stored_at);
CREATE INDEX handoff_refusals_month ON handoff_refusals (month);
CREATE INDEX handoff_tasks_created ON handoff_tasks (created_at);
CREATE INDEX handoff_tasks_due ON handoff_tasks (next_action_at) WHERE next_action_at IS NOT NULL;
CREATE INDEX handoff_tasks_fingerprint ON handoff_tasks (fingerprint, created_at);
CREATE UNIQUE INDEX handoff_tasks_idempotency ON handoff_tasks (idempotency_digest, "key", simulated) WHERE idempotency_digest IS NOT NULL;
CREATE UNIQUE INDEX handoff_tasks_listing ON handoff_tasks (marketplace, listing_id) WHERE listing_id IS NOT NULL;
CREATE INDEX handoff_tasks_outlined ON handoff_tasks ("key", ended_at) WHERE outline IS NOT NULL;
CREATE INDEX handoff_climbs_month ON handoff_climbs (month);
CREATE INDEX handoff_climbs_task ON handoff_climbs (task_id);
CREATE INDEX handoff_deliveries_due ON handoff_deliveries (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX handoff_ledger_month ON handoff_ledger (month, id);
CREATE INDEX handoff_ledger_task ON handoff_ledger (task_id);
CREATE UNIQUE INDEX handoff_likenesses_once ON handoff_likenesses (task_id, digest);
CREATE INDEX handoff_likenesses_tones ON handoff_likenesses (simulated, tone_0, tone_1, tone_2, tone_3);
CREATE INDEX handoff_submissions_pending ON handoff_submissions (decide_by) WHERE state = 'pending';
CREATE INDEX handoff_timeline_task ON handoff_timeline (task_id);
CREATE UNIQUE INDEX handoff_waits_call ON handoff_waits (resumer, run_id, call_id, task_id);
CREATE INDEX handoff_waits_due ON handoff_waits (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX handoff_waits_task ON handoff_waits (task_id);
CREATE TRIGGER handoff_ledger_no_update BEFORE update ON handoff_ledger BEGIN SELECT RAISE(ABORT, 'handoff_ledger is append-only'); END;
CREATE TRIGGER handoff_ledger_no_delete BEFORE delete ON handoff_ledger BEGIN SELECT RAISE(ABORT, 'handoff_ledger is append-only'); END;
CREATE TRIGGER handoff_cap_changes_no_update BEFORE update ON handoff_cap_changes BEGIN SELECT RAISE(ABORT, 'handoff_cap_changes is append-only'); END;
CREATE TRIGGER handoff_cap_changes_no_delete BEFORE delete ON handoff_cap_changes BEGIN SELECT RAISE(ABORT, 'handoff_cap_changes is append-only'); END;
COMMIT;
PRAGMA user_version = 0;
