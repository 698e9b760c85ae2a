INSERT INTO alembic_version ("version_num") VALUES
('0001')
ON CONFLICT DO NOTHING;
INSERT INTO projects ("id", "uid", "attachment", "title", "show_instructions", "config_version", "copies_digest", "pseudonym_key", "started_at", "backend_url", "backend_problem", "paused", "finished", "pilot_done", "round", "revision", "pool_revision", "cursor", "swept_at", "swept_task", "passed_at", "error", "training_requested_at", "training_error") VALUES
('900001', '900001.1798275660', 'c9e3057ac4b5495ea75fa52436a9581d', 'Half done', '0', '2', 'e9e1bdc52ff46f75a5a859d7', '80d0896c9e7d99f5f72c8b0f', '2026-12-26 09:01:06.000000', NULL, NULL, NULL, NULL, '1', '2', '55', '10', '2026-12-26 09:03:05.000000', '2026-12-26 09:03:05.848334', '0', '2026-12-26 09:02:33.185481', NULL, NULL, NULL)
ON CONFLICT DO NOTHING;
INSERT INTO config_versions ("project_id", "number", "label_config", "instructions", "since") VALUES
('900001', '1', '<View><Text name="text" value="$text"/>
<Choices name="tone" toName="text"><Choice value="Friendly"/><Choice value="Neutral"/>
<Choice value="Pointed"/></Choices></View>', '', '2026-12-26 09:01:06.000000'),
('900001', '2', '<View><Text name="text" value="$text"/>
<Choices name="tone" toName="text"><Choice value="Friendly"/><Choice value="Neutral"/>
<Choice value="Pointed"/></Choices>
<Choices name="urgent" toName="text"><Choice value="Now"/><Choice value="Later"/></Choices>
<Choices name="topics" toName="text" choice="multiple"><Choice value="money"/>
<Choice value="time"/></Choices>
<Choices name="sender" toName="text" allowNested="true">
<Choice value="Staff"><Choice value="Boss"/><Choice value="Other"/></Choice>
<Choice value="Outside"><Choice value="Client"/><Choice value="Other"/></Choice></Choices></View>', '', '2026-12-26 09:02:10.000000')
ON CONFLICT DO NOTHING;
INSERT INTO tasks ("id", "project_id", "key", "studio_id", "data", "deleted", "problem", "prioritised", "pilot", "verdict", "final_labels", "verdict_pending") VALUES
('1', '900001', '900001.20261226090100771318', '900001', '{"text": "Thank you so much for the report.", "id": "m0"}', '0', NULL, '0', '0', NULL, NULL, '0'),
('2', '900001', '900002.20261226090100771407', '900002', '{"text": "Thank you so much for the invoice.", "id": "m1"}', '0', NULL, '0', '0', NULL, NULL, '0'),
('3', '900001', '900003.20261226090100771456', '900003', '{"text": "Thank you so much for the slides.", "id": "m2"}', '0', NULL, '0', '1', 'final', '{"tone": "Neutral"}', '0'),
('4', '900001', '900004.20261226090100771502', '900004', '{"text": "Thank you so much for the keys.", "id": "m3"}', '0', NULL, '0', '1', 'final', '{"tone": "Neutral"}', '0'),
('5', '900001', '900005.20261226090100771548', '900005', '{"text": "Thank you so much for the minutes.", "id": "m4"}', '0', NULL, '0', '0', NULL, NULL, '0'),
('6', '900001', '900006.20261226090100771594', '900006', '{"text": "Here is the report.", "id": "m5"}', '0', NULL, '0', '0', NULL, NULL, '0'),
('7', '900001', '900007.20261226090100771641', '900007', '{"text": "Here is the invoice.", "id": "m6"}', '0', NULL, '0', '0', NULL, NULL, '0'),
('8', '900001', '900008.20261226090100771687', '900008', '{"text": "Here is the slides.", "id": "m7"}', '0', NULL, '0', '0', NULL, NULL, '0'),
('9', '900001', '900009.20261226090100771733', '900009', '{"text": "Here is the keys.", "id": "m8"}', '0', NULL, '0', '0', NULL, NULL, '0'),
('10', '900001', '900010.20261226090100771806', '900010', '{"text": "Here is the minutes.", "id": "m9"}', '0', NULL, '0', '0', NULL, NULL, '0'),
('11', '900001', '900011.20261226090100771856', '900011', '{"text": "As I have said twice, I need the report.", "id": "m10"}', '0', NULL, '0', '0', NULL, NULL, '0'),
('12', '900001', '900012.20261226090100771901', '900012', '{"text": "As I have said twice, I need the invoice.", "id": "m11"}', '0', NULL, '0', '0', NULL, NULL, '0'),
('13', '900001', '900013.20261226090100771948', '900013', '{"text": "As I have said twice, I need the slides.", "id": "m12"}', '0', NULL, '0', '0', NULL, NULL, '0'),
('14', '900001', '900014.20261226090100771993', '900014', '{"text": "As I have said twice, I need the keys.", "id": "m13"}', '0', NULL, '0', '1', NULL, NULL, '0'),
('15', '900001', '900015.20261226090100772038', '900015', '{"text": "As I have said twice, I need the minutes.", "id": "m14"}', '0', NULL, '0', '0', NULL, NULL, '0')
ON CONFLICT DO NOTHING;
INSERT INTO members ("id", "project_id", "user_id", "email", "status", "left_out", "quota", "daily_cap", "attributes") VALUES
('1', '900001', '900001', 'earlier-one@example.com', 'active', '0', NULL, NULL, '{"office": "north"}'),
('2', '900001', '900002', 'earlier-two@example.com', 'active', '0', NULL, NULL, '{"office": "south"}'),
('3', '900001', '900003', 'earlier-three@example.com', 'active', '0', '8', NULL, '{"office": "north"}'),
('4', '900001', '900004', 'earlier-four@example.com', 'paused', '0', NULL, NULL, '{"office": "south"}')
ON CONFLICT DO NOTHING;
INSERT INTO inboxes ("id", "member_id", "settings_digest", "watched_by", "cursor", "read_at", "unread", "problem") VALUES
('900002', '1', '8aad5ee9b3bd60de77a396a8', NULL, '2026-12-26 09:03:05.000000', '2026-12-26 09:03:05.547866', '0', NULL),
('900003', '2', '9648c0d347c6c6f4da47ef87', NULL, '2026-12-26 09:03:05.000000', '2026-12-26 09:03:05.594503', '0', NULL),
('900004', '3', '4f25c3806135f53af728081d', NULL, '2026-12-26 09:03:05.000000', '2026-12-26 09:03:05.637890', '0', NULL),
('900005', '4', 'f778b80dc71688a6a13c5bbb', NULL, '2026-12-26 09:03:05.000000', '2026-12-26 09:03:05.682618', '0', NULL)
ON CONFLICT DO NOTHING;
INSERT INTO copies ("id", "inbox_id", "studio_id", "task_id", "annotations", "markers", "open", "has_draft", "outdated") VALUES
('1', '900002', '900016', '3', '1', '[]', '0', '0', '0'),
('2', '900002', '900017', '4', '1', '[]', '0', '0', '0'),
('3', '900002', '900018', '14', '1', '[]', '0', '0', '0'),
('4', '900003', '900019', '3', '1', '[]', '0', '0', '0'),
('5', '900003', '900020', '4', '1', '[]', '0', '0', '0'),
('6', '900003', '900021', '14', '1', '[]', '0', '0', '0'),
('7', '900004', '900022', '3', '1', '[]', '0', '0', '0'),
('8', '900004', '900023', '4', '1', '[]', '0', '0', '0'),
('9', '900004', '900024', '14', '1', '[]', '0', '0', '0'),
('10', '900005', '900025', '3', '1', '[]', '0', '0', '0'),
('11', '900005', '900026', '4', '1', '[]', '0', '0', '0'),
('12', '900005', '900027', '14', '1', '[]', '0', '0', '0'),
('13', '900002', '900028', '11', '1', '[]', '0', '0', '0'),
('14', '900002', '900029', '7', '1', '[]', '0', '0', '0'),
('15', '900002', '900030', '9', '1', '[]', '0', '0', '0'),
('16', '900002', '900031', '10', '1', '[]', '0', '0', '0'),
('17', '900002', '900032', '13', '1', '[]', '0', '0', '0'),
('18', '900002', '900033', '15', '0', '[]', '1', '0', '0'),
('19', '900003', '900034', '5', '1', '[]', '0', '0', '0'),
('20', '900003', '900035', '6', '1', '[]', '0', '0', '0'),
('21', '900003', '900036', '1', '1', '[900034]', '0', '0', '0'),
('22', '900003', '900037', '7', '1', '[]', '0', '0', '0'),
('23', '900003', '900038', '12', '0', '[]', '1', '0', '0'),
('24', '900003', '900039', '13', '0', '[]', '1', '0', '0'),
('25', '900004', '900040', '2', '1', '[]', '0', '0', '0'),
('26', '900004', '900041', '5', '1', '[]', '0', '0', '0'),
('27', '900004', '900042', '11', '1', '[900057]', '0', '0', '0'),
('28', '900004', '900043', '10', '0', '[]', '1', '0', '0'),
('29', '900004', '900044', '12', '0', '[]', '1', '0', '0'),
('30', '900005', '900045', '13', '1', '[]', '0', '0', '0'),
('31', '900005', '900046', '15', '1', '[]', '0', '0', '0'),
('32', '900005', '900047', '1', '1', '[900035]', '0', '0', '0'),
('33', '900005', '900048', '12', '1', '[900036]', '0', '0', '0'),
('34', '900005', '900049', '9', '1', '[900037]', '0', '0', '0'),
('35', '900005', '900050', '2', '1', '[900038]', '0', '0', '0'),
('36', '900002', '900051', '6', '0', '[]', '1', '0', '0'),
('37', '900002', '900052', '1', '0', '[]', '1', '0', '0'),
('38', '900003', '900053', '15', '0', '[]', '1', '0', '0'),
('39', '900003', '900054', '9', '0', '[]', '1', '0', '0'),
('40', '900002', '900055', '8', '0', '[]', '1', '0', '0'),
('41', '900002', '900056', '12', '0', '[]', '1', '0', '0'),
('42', '900002', '900057', '5', '0', '[]', '1', '0', '0')
ON CONFLICT DO NOTHING;
INSERT INTO assignments ("id", "project_id", "task_id", "member_id", "state", "since", "round", "position", "strategy", "decided_by", "reason", "random", "charged", "pinned", "revision") VALUES
('1', '900001', '3', '1', '2', '2026-12-26 09:01:34.885388', '0', '0', 'pilot', 'pilot', 'Everyone labels the pilot''s tasks.', '0', '1', '1', '7'),
('2', '900001', '3', '2', '2', '2026-12-26 09:01:35.173188', '0', '1', 'pilot', 'pilot', 'Everyone labels the pilot''s tasks.', '0', '1', '1', '8'),
('3', '900001', '3', '3', '2', '2026-12-26 09:01:35.472059', '0', '2', 'pilot', 'pilot', 'Everyone labels the pilot''s tasks.', '0', '1', '1', '9'),
('4', '900001', '3', '4', '2', '2026-12-26 09:01:35.708429', '0', '3', 'pilot', 'pilot', 'Everyone labels the pilot''s tasks.', '0', '1', '1', '10'),
('5', '900001', '4', '1', '2', '2026-12-26 09:01:34.963494', '0', '4', 'pilot', 'pilot', 'Everyone labels the pilot''s tasks.', '0', '1', '1', '7'),
('6', '900001', '4', '2', '2', '2026-12-26 09:01:35.255824', '0', '5', 'pilot', 'pilot', 'Everyone labels the pilot''s tasks.', '0', '1', '1', '8'),
('7', '900001', '4', '3', '2', '2026-12-26 09:01:35.533284', '0', '6', 'pilot', 'pilot', 'Everyone labels the pilot''s tasks.', '0', '1', '1', '9'),
('8', '900001', '4', '4', '2', '2026-12-26 09:01:35.795910', '0', '7', 'pilot', 'pilot', 'Everyone labels the pilot''s tasks.', '0', '1', '1', '10'),
('9', '900001', '14', '1', '2', '2026-12-26 09:01:35.034727', '0', '8', 'pilot', 'pilot', 'Everyone labels the pilot''s tasks.', '0', '1', '1', '7'),
('10', '900001', '14', '2', '2', '2026-12-26 09:01:35.334455', '0', '9', 'pilot', 'pilot', 'Everyone labels the pilot''s tasks.', '0', '1', '1', '8'),
('11', '900001', '14', '3', '2', '2026-12-26 09:01:35.602597', '0', '10', 'pilot', 'pilot', 'Everyone labels the pilot''s tasks.', '0', '1', '1', '9'),
('12', '900001', '14', '4', '2', '2026-12-26 09:01:35.862756', '0', '11', 'pilot', 'pilot', 'Everyone labels the pilot''s tasks.', '0', '1', '1', '10'),
('13', '900001', '5', '2', '2', '2026-12-26 09:01:51.306707', '1', '0', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '31'),
('14', '900001', '11', '1', '2', '2026-12-26 09:01:51.163065', '1', '1', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '30'),
('15', '900001', '7', '1', '2', '2026-12-26 09:01:51.207043', '1', '2', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '30'),
('16', '900001', '13', '4', '2', '2026-12-26 09:01:51.595851', '1', '3', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '33'),
('17', '900001', '15', '4', '2', '2026-12-26 09:01:51.642651', '1', '4', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '33'),
('18', '900001', '9', '1', '3', '2026-12-26 09:01:51.731453', '1', '5', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '30'),
('19', '900001', '6', '2', '2', '2026-12-26 09:01:51.345501', '1', '6', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '31'),
('20', '900001', '1', '2', '5', '2026-12-26 09:01:53.110204', '1', '7', 'random-sample', 'manager', 'The manager withdrew it.', '1', '1', '0', '26'),
('21', '900001', '2', '3', '2', '2026-12-26 09:01:51.457549', '1', '8', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '32'),
('22', '900001', '10', '1', '2', '2026-12-26 09:02:18.568435', '1', '9', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '47'),
('23', '900001', '1', '4', '5', '2026-12-26 09:01:55.089030', '1', '10', 'random-sample', 'random', 'The task is in the random sample, and the person was drawn at random.', '1', '1', '0', '27'),
('24', '900001', '5', '3', '2', '2026-12-26 09:01:51.501663', '1', '11', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '32'),
('25', '900001', '11', '3', '2', '2026-12-26 09:02:27.582262', '1', '12', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '55'),
('26', '900001', '7', '2', '2', '2026-12-26 09:02:18.960864', '1', '13', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '48'),
('27', '900001', '13', '1', '2', '2026-12-26 09:02:18.671562', '1', '14', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '47'),
('28', '900001', '12', '4', '5', '2026-12-26 09:01:55.089031', '1', '15', 'random-sample', 'random', 'The task is in the random sample, and the person was drawn at random.', '1', '1', '0', '27'),
('29', '900001', '12', '2', '1', '2026-12-26 09:01:50.119963', '1', '16', 'random-sample', 'random', 'The task is in the random sample, and the person was drawn at random.', '1', '1', '0', '25'),
('30', '900001', '15', '1', '1', '2026-12-26 09:01:50.119964', '1', '17', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '25'),
('31', '900001', '9', '4', '5', '2026-12-26 09:01:55.089032', '1', '18', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '27'),
('32', '900001', '6', '1', '1', '2026-12-26 09:02:02.639237', '1', '19', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '34'),
('33', '900001', '2', '4', '5', '2026-12-26 09:01:55.089033', '1', '20', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '27'),
('34', '900001', '10', '3', '1', '2026-12-26 09:01:50.119967', '1', '21', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '25'),
('35', '900001', '5', '4', '5', '2026-12-26 09:01:55.089034', '1', '22', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '27'),
('36', '900001', '12', '3', '1', '2026-12-26 09:01:50.119968', '1', '23', 'random-sample', 'random', 'The task is in the random sample, and the person was drawn at random.', '1', '1', '0', '25'),
('37', '900001', '1', '1', '1', '2026-12-26 09:02:02.639238', '1', '24', 'random-sample', 'random', 'The task is in the random sample, and the person was drawn at random.', '1', '1', '0', '34'),
('38', '900001', '11', '4', '5', '2026-12-26 09:01:55.089035', '1', '25', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '27'),
('39', '900001', '13', '2', '1', '2026-12-26 09:01:50.119969', '1', '26', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '25'),
('40', '900001', '15', '2', '1', '2026-12-26 09:02:02.639239', '1', '27', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '34'),
('41', '900001', '9', '2', '1', '2026-12-26 09:02:02.639240', '1', '28', 'random/random', 'random', 'This task because it was drawn at random; this person because the first round is random.', '0', '1', '0', '34'),
('42', '900001', '2', '2', '0', '2026-12-26 09:02:24.908316', '2', '0', 'information/panel', 'strategy', 'This task because one more answer would say the most about what the team thinks of it; this person because they bring its panel closest to the team as a whole (choice 1 of 2).', '0', '1', '0', '49'),
('43', '900001', '10', '2', '0', '2026-12-26 09:02:24.908366', '2', '1', 'information/panel', 'availability', 'This task because one more answer would say the most about what the team thinks of it; this person because nobody else could take it.', '0', '1', '0', '49'),
('44', '900001', '8', '2', '0', '2026-12-26 09:02:24.908400', '2', '2', 'random-sample', 'random', 'The task is in the random sample, and the person was drawn at random.', '1', '1', '0', '49'),
('45', '900001', '11', '2', '0', '2026-12-26 09:02:24.908432', '2', '3', 'information/panel', 'availability', 'This task because one more answer would say the most about what the team thinks of it; this person because nobody else could take it.', '0', '1', '0', '49'),
('46', '900001', '8', '1', '1', '2026-12-26 09:02:24.948401', '2', '4', 'random-sample', 'random', 'The task is in the random sample, and the person was drawn at random.', '1', '1', '0', '50'),
('47', '900001', '12', '1', '1', '2026-12-26 09:02:24.948402', '2', '5', 'random-sample', 'random', 'The task is in the random sample, and the person was drawn at random.', '1', '1', '0', '50'),
('48', '900001', '5', '1', '1', '2026-12-26 09:02:24.948403', '2', '6', 'information/panel', 'availability', 'This task because one more answer would say the most about what the team thinks of it; this person because nobody else could take it.', '0', '1', '0', '50'),
('49', '900001', '2', '1', '0', '2026-12-26 09:02:24.908558', '2', '7', 'information/panel', 'availability', 'This task because one more answer would say the most about what the team thinks of it; this person because nobody else could take it.', '0', '1', '0', '49')
ON CONFLICT DO NOTHING;
INSERT INTO answers ("id", "project_id", "task_id", "member_id", "source_id", "source_digest", "direct", "copy_id", "result", "choices", "skipped", "lead_time", "created_at", "updated_at", "config_version", "saw_suggestions", "history", "edited_by_other", "deleted", "current", "mirror_id", "mirror_pending", "mirror_problem", "revision") VALUES
('1', '900001', '3', '1', '900001', 'da931570c82d54e41d07614d', '0', '1', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Friendly"]}}]', '{"tone": ["Friendly"]}', '0', '0.5', '2026-12-26 09:01:34.885388', '2026-12-26 09:01:34.885426', '1', '0', '[]', '0', '0', '1', '900013', '0', NULL, '11'),
('2', '900001', '4', '1', '900002', 'da931570c82d54e41d07614d', '0', '2', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Friendly"]}}]', '{"tone": ["Friendly"]}', '0', '0.5', '2026-12-26 09:01:34.963494', '2026-12-26 09:01:34.963541', '1', '0', '[]', '0', '0', '1', '900014', '0', NULL, '12'),
('3', '900001', '14', '1', '900003', '8434af2b466602e5ece85fe3', '0', '3', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Pointed"]}}]', '{"tone": ["Pointed"]}', '0', '0.5', '2026-12-26 09:01:35.034727', '2026-12-26 09:01:35.034777', '1', '0', '[]', '0', '0', '1', '900015', '0', NULL, '13'),
('4', '900001', '3', '2', '900004', 'c6dd87bd9f128fca7b5c1733', '0', '4', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Friendly"]}}, {"from_name": "urgent", "to_name": "text", "type": "choices", "value": {"choices": ["Now"]}}]', '{"tone": ["Friendly"], "urgent": ["Now"]}', '0', '0.5', '2026-12-26 09:01:35.173188', '2026-12-26 09:02:19.112083', '1', '0', '[{"result": [{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Friendly"]}}], "at": "2026-12-26T09:02:19.112083+00:00", "by": 900002}]', '0', '0', '1', '900016', '0', NULL, '51'),
('5', '900001', '4', '2', '900005', 'aa67507ef5a194f06a44a390', '0', '5', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Neutral"]}}]', '{"tone": ["Neutral"]}', '0', '0.5', '2026-12-26 09:01:35.255824', '2026-12-26 09:01:35.255869', '1', '0', '[]', '0', '0', '1', '900017', '0', NULL, '15'),
('6', '900001', '14', '2', '900006', '8434af2b466602e5ece85fe3', '0', '6', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Pointed"]}}]', '{"tone": ["Pointed"]}', '0', '0.5', '2026-12-26 09:01:35.334455', '2026-12-26 09:01:35.334498', '1', '0', '[]', '0', '0', '1', '900018', '0', NULL, '16'),
('7', '900001', '3', '3', '900007', 'da931570c82d54e41d07614d', '0', '7', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Friendly"]}}]', '{"tone": ["Friendly"]}', '0', '0.5', '2026-12-26 09:01:35.472059', '2026-12-26 09:01:35.472109', '1', '0', '[]', '0', '0', '1', '900019', '0', NULL, '17'),
('8', '900001', '4', '3', '900008', 'da931570c82d54e41d07614d', '0', '8', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Friendly"]}}]', '{"tone": ["Friendly"]}', '0', '0.5', '2026-12-26 09:01:35.533284', '2026-12-26 09:01:35.533325', '1', '0', '[]', '0', '0', '1', '900020', '0', NULL, '18'),
('9', '900001', '14', '3', '900009', '8434af2b466602e5ece85fe3', '0', '9', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Pointed"]}}]', '{"tone": ["Pointed"]}', '0', '0.5', '2026-12-26 09:01:35.602597', '2026-12-26 09:01:35.602638', '1', '0', '[]', '0', '0', '1', '900021', '0', NULL, '19'),
('10', '900001', '3', '4', '900010', 'da931570c82d54e41d07614d', '0', '10', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Friendly"]}}]', '{"tone": ["Friendly"]}', '0', '0.5', '2026-12-26 09:01:35.708429', '2026-12-26 09:01:35.708487', '1', '0', '[]', '0', '0', '1', '900022', '0', NULL, '20'),
('11', '900001', '4', '4', '900011', 'da931570c82d54e41d07614d', '0', '11', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Friendly"]}}]', '{"tone": ["Friendly"]}', '0', '0.5', '2026-12-26 09:01:35.795910', '2026-12-26 09:01:35.795964', '1', '0', '[]', '0', '0', '1', '900023', '0', NULL, '21'),
('12', '900001', '14', '4', '900012', '8434af2b466602e5ece85fe3', '0', '12', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Pointed"]}}]', '{"tone": ["Pointed"]}', '0', '0.5', '2026-12-26 09:01:35.862756', '2026-12-26 09:01:35.862803', '1', '0', '[]', '0', '0', '1', '900024', '0', NULL, '22'),
('13', '900001', '11', '1', '900025', '8434af2b466602e5ece85fe3', '0', '13', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Pointed"]}}]', '{"tone": ["Pointed"]}', '0', '0.5', '2026-12-26 09:01:51.163065', '2026-12-26 09:01:51.163095', '1', '0', '[]', '0', '0', '1', '900039', '0', NULL, '35'),
('14', '900001', '7', '1', '900026', 'aa67507ef5a194f06a44a390', '0', '14', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Neutral"]}}]', '{"tone": ["Neutral"]}', '0', '0.5', '2026-12-26 09:01:51.207043', '2026-12-26 09:01:51.207064', '1', '0', '[]', '0', '0', '1', '900040', '0', NULL, '36'),
('15', '900001', '9', '1', '900033', '0e6cf28f22415ff811d68888', '0', '15', '[]', '{}', '1', '0.5', '2026-12-26 09:01:51.731453', '2026-12-26 09:01:51.731488', '1', '0', '[]', '0', '0', '1', '900041', '0', NULL, '37'),
('16', '900001', '5', '2', '900027', 'da931570c82d54e41d07614d', '0', '19', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Friendly"]}}]', '{"tone": ["Friendly"]}', '0', '0.5', '2026-12-26 09:01:51.306707', '2026-12-26 09:01:51.306741', '1', '0', '[]', '0', '0', '1', '900042', '0', NULL, '38'),
('17', '900001', '6', '2', '900028', '8434af2b466602e5ece85fe3', '0', '20', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Pointed"]}}]', '{"tone": ["Pointed"]}', '0', '0.5', '2026-12-26 09:01:51.345501', '2026-12-26 09:01:51.345533', '1', '0', '[]', '0', '0', '1', '900043', '0', NULL, '39'),
('18', '900001', '2', '3', '900029', 'da931570c82d54e41d07614d', '0', '25', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Friendly"]}}]', '{"tone": ["Friendly"]}', '0', '0.5', '2026-12-26 09:01:51.457549', '2026-12-26 09:01:51.457569', '1', '0', '[]', '0', '0', '1', '900044', '0', NULL, '40'),
('19', '900001', '5', '3', '900030', 'da931570c82d54e41d07614d', '0', '26', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Friendly"]}}]', '{"tone": ["Friendly"]}', '0', '0.5', '2026-12-26 09:01:51.501663', '2026-12-26 09:01:51.501699', '1', '0', '[]', '0', '0', '1', '900045', '0', NULL, '41'),
('20', '900001', '13', '4', '900031', '8434af2b466602e5ece85fe3', '0', '30', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Pointed"]}}]', '{"tone": ["Pointed"]}', '0', '0.5', '2026-12-26 09:01:51.595851', '2026-12-26 09:01:51.595883', '1', '0', '[]', '0', '0', '1', '900046', '0', NULL, '42'),
('21', '900001', '15', '4', '900032', '8434af2b466602e5ece85fe3', '0', '31', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Pointed"]}}]', '{"tone": ["Pointed"]}', '0', '0.5', '2026-12-26 09:01:51.642651', '2026-12-26 09:01:51.642684', '1', '0', '[]', '0', '0', '1', '900047', '0', NULL, '43'),
('22', '900001', '10', '1', '900050', 'aa67507ef5a194f06a44a390', '0', '16', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Neutral"]}}]', '{"tone": ["Neutral"]}', '0', '300.0', '2026-12-26 09:02:18.568435', '2026-12-26 09:02:18.568491', '2', '0', '[]', '0', '0', '1', '900053', '0', NULL, '52'),
('23', '900001', '13', '1', '900051', '4209039d2d3a9e648149f6cb', '0', '17', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Pointed"]}}, {"from_name": "topics", "to_name": "text", "type": "choices", "value": {"choices": ["money"]}}, {"from_name": "sender", "to_name": "text", "type": "choices", "value": {"choices": [["Staff", "Other"]]}}]', '{"sender": ["Other"], "tone": ["Pointed"], "topics": ["money"]}', '0', '0.5', '2026-12-26 09:02:18.671562', '2026-12-26 09:02:18.671635', '2', '0', '[]', '0', '0', '1', '900054', '0', NULL, '53'),
('24', '900001', '7', '2', '900052', '4f31caf4aced52e8b49520b8', '0', '22', '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Neutral"]}}, {"from_name": "urgent", "to_name": "text", "type": "choices", "value": {"choices": ["Later"]}}, {"from_name": "sender", "to_name": "text", "type": "choices", "value": {"choices": [["Outside", "Other"]]}}]', '{"sender": ["Other"], "tone": ["Neutral"], "urgent": ["Later"]}', '0', '0.5', '2026-12-26 09:02:18.960864', '2026-12-26 09:02:18.960932', '2', '0', '[]', '0', '0', '1', '900055', '0', NULL, '54'),
('25', '900001', '11', '3', '900056', '8434af2b466602e5ece85fe3', '1', NULL, '[{"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["Pointed"]}}]', '{"tone": ["Pointed"]}', '0', '0.5', '2026-12-26 09:02:27.582262', '2026-12-26 09:02:27.582304', '2', '0', '[]', '0', '0', '1', NULL, '0', NULL, '55')
ON CONFLICT DO NOTHING;
