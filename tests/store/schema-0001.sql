BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE answers (
	id INTEGER NOT NULL, 
	project_id INTEGER NOT NULL, 
	task_id INTEGER NOT NULL, 
	member_id INTEGER NOT NULL, 
	source_id INTEGER NOT NULL, 
	source_digest TEXT NOT NULL, 
	direct BOOLEAN NOT NULL, 
	copy_id INTEGER, 
	result JSON NOT NULL, 
	choices TEXT NOT NULL, 
	skipped BOOLEAN NOT NULL, 
	lead_time DOUBLE, 
	created_at DATETIME NOT NULL, 
	updated_at DATETIME NOT NULL, 
	config_version INTEGER NOT NULL, 
	saw_suggestions BOOLEAN NOT NULL, 
	history JSON NOT NULL, 
	edited_by_other BOOLEAN NOT NULL, 
	deleted BOOLEAN NOT NULL, 
	current BOOLEAN NOT NULL, 
	mirror_id INTEGER, 
	mirror_pending BOOLEAN NOT NULL, 
	mirror_problem TEXT, 
	revision INTEGER NOT NULL, 
	CONSTRAINT pk_answers PRIMARY KEY (id), 
	CONSTRAINT fk_answers_copy_id FOREIGN KEY(copy_id) REFERENCES copies (id) ON DELETE SET NULL, 
	CONSTRAINT fk_answers_member_id FOREIGN KEY(member_id) REFERENCES members (id) ON DELETE CASCADE, 
	CONSTRAINT fk_answers_project_id FOREIGN KEY(project_id) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT fk_answers_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE, 
	CONSTRAINT uq_answers_task_id_source_id UNIQUE (task_id, source_id)
);
INSERT INTO "answers" VALUES(1,1,4,1,1,'da931570c82d54e41d07614d',0,1,'[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Friendly"]}}]','{"tone": ["Friendly"]}',0,4.5,'2026-12-25 11:44:23.927387','2026-12-25 11:44:23.927424',1,0,'[]',0,0,1,4,0,NULL,8);
INSERT INTO "answers" VALUES(2,1,3,1,2,'8434af2b466602e5ece85fe3',0,2,'[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Pointed"]}}]','{"tone": ["Pointed"]}',0,4.5,'2026-12-25 11:44:24.004474','2026-12-25 11:44:24.004525',1,0,'[]',0,0,1,5,0,NULL,9);
INSERT INTO "answers" VALUES(3,1,2,2,3,'aa67507ef5a194f06a44a390',0,3,'[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Neutral"]}}]','{"tone": ["Neutral"]}',0,4.5,'2026-12-25 11:44:24.149512','2026-12-25 11:44:24.149545',1,0,'[]',0,0,1,6,0,NULL,10);
CREATE TABLE assignments (
	id INTEGER NOT NULL, 
	project_id INTEGER NOT NULL, 
	task_id INTEGER NOT NULL, 
	member_id INTEGER NOT NULL, 
	state INTEGER NOT NULL, 
	since DATETIME NOT NULL, 
	round INTEGER, 
	position INTEGER NOT NULL, 
	strategy TEXT NOT NULL, 
	decided_by TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	random BOOLEAN NOT NULL, 
	charged BOOLEAN NOT NULL, 
	pinned BOOLEAN NOT NULL, 
	revision INTEGER NOT NULL, 
	CONSTRAINT pk_assignments PRIMARY KEY (id), 
	CONSTRAINT fk_assignments_member_id FOREIGN KEY(member_id) REFERENCES members (id) ON DELETE CASCADE, 
	CONSTRAINT fk_assignments_project_id FOREIGN KEY(project_id) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT fk_assignments_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE, 
	CONSTRAINT uq_assignments_task_id_member_id UNIQUE (task_id, member_id)
);
INSERT INTO "assignments" VALUES(1,1,2,2,2,'2026-12-25 11:44:24.149512',1,0,'random/random','random','This task because it was drawn at random; this person because the first round is random.',0,1,0,7);
INSERT INTO "assignments" VALUES(2,1,1,2,1,'2026-12-25 11:44:23.720896',1,1,'random/random','random','This task because it was drawn at random; this person because the first round is random.',0,1,0,5);
INSERT INTO "assignments" VALUES(3,1,4,1,2,'2026-12-25 11:44:23.927387',1,2,'random/random','random','This task because it was drawn at random; this person because the first round is random.',0,1,0,6);
INSERT INTO "assignments" VALUES(4,1,3,1,2,'2026-12-25 11:44:24.004474',1,3,'random/random','random','This task because it was drawn at random; this person because the first round is random.',0,1,0,6);
CREATE TABLE config_versions (
	project_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	label_config TEXT NOT NULL, 
	instructions TEXT NOT NULL, 
	since DATETIME NOT NULL, 
	CONSTRAINT pk_config_versions PRIMARY KEY (project_id, number), 
	CONSTRAINT fk_config_versions_project_id FOREIGN KEY(project_id) REFERENCES projects (id) ON DELETE CASCADE
);
INSERT INTO "config_versions" VALUES(1,1,'<View><Text name="text" value="$text"/>
<Choices name="tone" toName="text"><Choice value="Friendly"/><Choice value="Neutral"/>
<Choice value="Pointed"/></Choices></View>','','2026-12-25 11:44:22.000000');
CREATE TABLE copies (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	inbox_id INTEGER NOT NULL, 
	studio_id INTEGER NOT NULL, 
	task_id INTEGER, 
	annotations INTEGER NOT NULL, 
	markers JSON NOT NULL, 
	open BOOLEAN NOT NULL, 
	has_draft BOOLEAN NOT NULL, 
	outdated BOOLEAN NOT NULL, 
	CONSTRAINT fk_copies_inbox_id FOREIGN KEY(inbox_id) REFERENCES inboxes (id) ON DELETE CASCADE, 
	CONSTRAINT fk_copies_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE, 
	CONSTRAINT uq_copies_inbox_id_studio_id UNIQUE (inbox_id, studio_id)
);
INSERT INTO "copies" VALUES(1,2,5,4,1,'[]',0,0,0);
INSERT INTO "copies" VALUES(2,2,6,3,1,'[]',0,0,0);
INSERT INTO "copies" VALUES(3,3,7,2,1,'[]',0,0,0);
INSERT INTO "copies" VALUES(4,3,8,1,0,'[]',1,0,0);
CREATE TABLE inboxes (
	id INTEGER NOT NULL, 
	member_id INTEGER NOT NULL, 
	settings_digest TEXT NOT NULL, 
	watched_by TEXT, 
	cursor DATETIME, 
	read_at DATETIME, 
	unread BOOLEAN NOT NULL, 
	problem TEXT, 
	CONSTRAINT pk_inboxes PRIMARY KEY (id), 
	CONSTRAINT fk_inboxes_member_id FOREIGN KEY(member_id) REFERENCES members (id) ON DELETE CASCADE, 
	CONSTRAINT uq_inboxes_member_id UNIQUE (member_id)
);
INSERT INTO "inboxes" VALUES(2,1,'5376f05b667c3fa035e9534d',NULL,'2026-12-25 11:44:24.000000','2026-12-25 11:44:24.456652',0,NULL);
INSERT INTO "inboxes" VALUES(3,2,'139e23f71b3d39a90713067d',NULL,'2026-12-25 11:44:24.000000','2026-12-25 11:44:24.556898',0,NULL);
CREATE TABLE members (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	project_id INTEGER NOT NULL, 
	user_id INTEGER, 
	email TEXT NOT NULL, 
	status TEXT NOT NULL, 
	left_out BOOLEAN NOT NULL, 
	quota INTEGER, 
	daily_cap INTEGER, 
	attributes JSON NOT NULL, 
	CONSTRAINT fk_members_project_id FOREIGN KEY(project_id) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT uq_members_project_id_user_id UNIQUE (project_id, user_id)
);
INSERT INTO "members" VALUES(1,1,2,'one@example.com','active',0,NULL,NULL,'{}');
INSERT INTO "members" VALUES(2,1,3,'two@example.com','active',0,NULL,NULL,'{}');
CREATE TABLE projects (
	id INTEGER NOT NULL, 
	uid TEXT NOT NULL, 
	attachment TEXT NOT NULL, 
	title TEXT NOT NULL, 
	show_instructions BOOLEAN NOT NULL, 
	config_version INTEGER NOT NULL, 
	copies_digest TEXT NOT NULL, 
	pseudonym_key TEXT NOT NULL, 
	started_at DATETIME NOT NULL, 
	backend_url TEXT, 
	backend_problem TEXT, 
	paused TEXT, 
	finished TEXT, 
	pilot_done BOOLEAN NOT NULL, 
	round INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	pool_revision INTEGER NOT NULL, 
	cursor DATETIME, 
	swept_at DATETIME, 
	swept_task INTEGER NOT NULL, 
	passed_at DATETIME, 
	error TEXT, 
	training_requested_at DATETIME, 
	training_error TEXT, 
	CONSTRAINT pk_projects PRIMARY KEY (id)
);
INSERT INTO "projects" VALUES(1,'1.1798199059','131ead45af674a3bace367b0be7358af','Tones',0,1,'84e2aa2576db90af07d590aa','b5f419d5f9a702e30d105c92','2026-12-25 11:44:22.000000',NULL,NULL,NULL,NULL,0,1,10,2,'2026-12-25 11:44:24.000000','2026-12-25 11:44:24.651089',0,'2026-12-25 11:44:25.017494',NULL,NULL,NULL);
CREATE TABLE shared_predictions (
	task_id INTEGER NOT NULL, 
	project_id INTEGER NOT NULL, 
	label TEXT NOT NULL, 
	score DOUBLE, 
	CONSTRAINT pk_shared_predictions PRIMARY KEY (task_id), 
	CONSTRAINT fk_shared_predictions_project_id FOREIGN KEY(project_id) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT fk_shared_predictions_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE tasks (
	id INTEGER NOT NULL, 
	project_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	studio_id INTEGER NOT NULL, 
	data JSON NOT NULL, 
	deleted BOOLEAN NOT NULL, 
	problem TEXT, 
	prioritised BOOLEAN NOT NULL, 
	pilot BOOLEAN NOT NULL, 
	verdict TEXT, 
	final_labels JSON, 
	verdict_pending BOOLEAN NOT NULL, 
	CONSTRAINT pk_tasks PRIMARY KEY (id), 
	CONSTRAINT fk_tasks_project_id FOREIGN KEY(project_id) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT uq_tasks_key_project_id UNIQUE ("key", project_id)
);
INSERT INTO "tasks" VALUES(1,1,'1.20261225114419269790',1,'{"text": "That''s a brave approach."}',0,NULL,0,0,NULL,NULL,0);
INSERT INTO "tasks" VALUES(2,1,'2.20261225114419269975',2,'{"text": "Going forward, please copy me in."}',0,NULL,0,0,NULL,NULL,0);
INSERT INTO "tasks" VALUES(3,1,'3.20261225114419270111',3,'{"text": "Thanks for volunteering me without asking."}',0,NULL,0,0,NULL,NULL,0);
INSERT INTO "tasks" VALUES(4,1,'4.20261225114419270241',4,'{"text": "That''s kind of you to offer."}',0,NULL,0,0,NULL,NULL,0);
CREATE INDEX ix_tasks_studio_id ON tasks (studio_id);
CREATE INDEX ix_tasks_verdict_pending ON tasks (verdict_pending);
CREATE INDEX ix_assignments_member_id_state ON assignments (member_id, state);
CREATE INDEX ix_assignments_revision ON assignments (revision);
CREATE INDEX ix_assignments_state ON assignments (state);
CREATE INDEX ix_copies_open ON copies (open);
CREATE INDEX ix_copies_task_id ON copies (task_id);
CREATE INDEX ix_answers_copy_id ON answers (copy_id);
CREATE INDEX ix_answers_edited_by_other ON answers (edited_by_other);
CREATE INDEX ix_answers_member_id ON answers (member_id);
CREATE INDEX ix_answers_mirror_pending ON answers (mirror_pending);
CREATE INDEX ix_answers_revision ON answers (revision);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('members',2);
INSERT INTO "sqlite_sequence" VALUES('copies',4);
COMMIT;
