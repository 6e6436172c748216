-- The statements that every submission makes. A function keeps its plans, which behind a pooler no client can.
-- Each takes a batch, as one array for each column.

CREATE FUNCTION pothook.find(agents bytea[], ids bytea[], replica uuid, has_been_away boolean)
RETURNS TABLE (place bigint, number bigint, uid uuid, head bigint, fence bigint, is_ours boolean, is_owned boolean)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT asked.place, found.number, found.uid, found.head, found.fence, found.owner = replica,
        CASE WHEN found.owner <> replica THEN (SELECT is_live OR has_been_away FROM pothook.leases WHERE leases.id = found.owner) END
    FROM unnest(agents, ids) WITH ORDINALITY AS asked (agent, id, place),
        LATERAL (SELECT * FROM pothook.conversations AS it WHERE it.agent = asked.agent AND it.id = asked.id LIMIT 1) AS found;
END $$;

-- Gives each page's commits in order, up to its limit: those that end within `page_bytes`, or with `may_overrun` that start within it.
CREATE FUNCTION pothook.read(logs bigint[], afters bigint[], limits bigint[], page_bytes bigint, may_overrun boolean)
RETURNS TABLE (place bigint, seq bigint, at bigint, format bigint, records bytea, checksum bigint)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    bytes bigint;
BEGIN
    FOR i IN 1 .. cardinality(logs) LOOP
        place := i;
        bytes := 0;
        FOR seq, at, format, records, checksum IN
            SELECT it.seq, it.at, it.format, it.records, it.checksum FROM pothook.commits AS it
            WHERE it.conversation = logs[i] AND it.seq > afters[i] ORDER BY it.seq LIMIT limits[i]
        LOOP
            bytes := bytes + octet_length(records);
            EXIT WHEN bytes > page_bytes AND NOT may_overrun;
            RETURN NEXT;
            EXIT WHEN bytes >= page_bytes;
        END LOOP;
    END LOOP;
END $$;

-- Gives each append's conversation, or NULL where it is fenced off. An array named `*_of` says which append each
-- row of its group belongs to.
CREATE FUNCTION pothook.append(
    replica uuid, agents bytea[], ids bytea[], uids uuid[], heads bigint[], next_heads bigint[], fences bigint[], next_fences bigint[],
    statuses text[], owners uuid[], active_times bigint[], tokens bigint[], bulletins text[], are_urgent boolean[],
    root_agents bytea[], root_ids bytea[], root_uids uuid[], root_fences bigint[], checkpoint_seqs bigint[], checkpoints bytea[],
    commits_of bigint[], seqs bigint[], times bigint[], formats bigint[], commits bytea[], checksums bigint[],
    files_of bigint[], file_commits bigint[], file_positions bigint[], file_bytes bytea[], file_checksums bigint[],
    keys_of bigint[], keys bytea[], key_commits bigint[],
    topics_of bigint[], topics bigint[], due_times bigint[],
    rewinds_of bigint[], rewinds bigint[], cut_submissions bigint[], cut_commits bigint[], cut_indexes bigint[],
    answers_of bigint[], asked uuid[], answers bytea[]
) RETURNS bigint[]
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    logs bigint[] := array_fill(NULL::bigint, ARRAY[cardinality(ids)]);
    log bigint;
    root_log bigint;
    is_heard boolean;
    own_requests uuid[];
BEGIN
    FOR i IN 1 .. cardinality(ids) LOOP
        root_log := NULL;
        is_heard := false;
        IF root_uids[i] IS NOT NULL THEN
            SELECT number INTO root_log FROM pothook.conversations
            WHERE agent = root_agents[i] AND id = root_ids[i] AND uid = root_uids[i] AND fence = root_fences[i] FOR SHARE;
            CONTINUE WHEN NOT FOUND;
        END IF;
        IF i = ANY (answers_of) THEN
            own_requests := ARRAY(SELECT request FROM unnest(answers_of, asked) AS new (place_of, request) WHERE place_of = i);
            CONTINUE WHEN cardinality(own_requests) <> (SELECT count(*) FROM (
                SELECT FROM pothook.requests WHERE request = ANY (own_requests) AND answer IS NULL FOR UPDATE
            ) AS unanswered);
        END IF;
        IF heads[i] = 0 THEN
            INSERT INTO pothook.conversations (agent, id, uid, root, head, status, owner, fence, active_at)
            VALUES (agents[i], ids[i], uids[i], root_log, next_heads[i], statuses[i], owners[i], next_fences[i], active_times[i])
            ON CONFLICT DO NOTHING RETURNING number INTO log;
        ELSE
            UPDATE pothook.conversations SET head = next_heads[i], status = statuses[i], owner = owners[i], fence = next_fences[i],
                active_at = CASE WHEN status = statuses[i] THEN active_at ELSE active_times[i] END
            WHERE agent = agents[i] AND id = ids[i] AND uid = uids[i] AND head = heads[i] AND fence = fences[i]
            RETURNING number, listener <> replica AND listened_until > now() INTO log, is_heard;
        END IF;
        CONTINUE WHEN log IS NULL;
        logs[i] := log;
        IF checkpoint_seqs[i] IS NOT NULL THEN
            INSERT INTO pothook.checkpoints VALUES (log, checkpoint_seqs[i], checkpoints[i])
            ON CONFLICT (conversation) DO UPDATE SET seq = excluded.seq, fold = excluded.fold;
        END IF;
        IF root_log IS NULL AND (is_heard OR are_urgent[i]) THEN
            PERFORM pg_notify('pothook', log || ' ' || bulletins[i]);
        END IF;
    END LOOP;

    INSERT INTO pothook.commits (conversation, seq, at, append, format, records, checksum)
    SELECT logs[place_of], seq, at, tokens[place_of], format, records, checksum
    FROM unnest(commits_of, seqs, times, formats, commits, checksums) AS new (place_of, seq, at, format, records, checksum)
    WHERE logs[place_of] IS NOT NULL;
    IF cardinality(files_of) > 0 THEN
        INSERT INTO pothook.files (conversation, seq, position, data, checksum)
        SELECT logs[place_of], seq, place, data, checksum
        FROM unnest(files_of, file_commits, file_positions, file_bytes, file_checksums) AS new (place_of, seq, place, data, checksum)
        WHERE logs[place_of] IS NOT NULL;
    END IF;
    IF cardinality(keys_of) > 0 THEN
        INSERT INTO pothook.idempotency_keys (conversation, key, seq)
        SELECT logs[place_of], key, seq FROM unnest(keys_of, keys, key_commits) AS new (place_of, key, seq) WHERE logs[place_of] IS NOT NULL;
    END IF;
    FOR i IN 1 .. cardinality(topics_of) LOOP
        log := logs[topics_of[i]];
        CONTINUE WHEN log IS NULL;
        IF due_times[i] IS NULL THEN
            DELETE FROM pothook.agendas WHERE conversation = log AND topic = topics[i];
        ELSE
            INSERT INTO pothook.agendas VALUES (log, topics[i], due_times[i])
            ON CONFLICT (conversation, topic) DO UPDATE SET at = excluded.at;
        END IF;
    END LOOP;
    IF cardinality(rewinds_of) > 0 THEN
        INSERT INTO pothook.rewinds
        SELECT logs[place_of], seq, submission, cut_seq, cut_index
        FROM unnest(rewinds_of, rewinds, cut_submissions, cut_commits, cut_indexes) AS new (place_of, seq, submission, cut_seq, cut_index)
        WHERE logs[place_of] IS NOT NULL;
    END IF;
    FOR i IN 1 .. cardinality(answers_of) LOOP
        UPDATE pothook.requests SET answer = answers[i], body = '', files = '{}'
        WHERE request = asked[i] AND logs[answers_of[i]] IS NOT NULL;
    END LOOP;
    RETURN logs;
END $$;

-- Gives the heads of these conversations, and with a `replica` also has their commits announced to it for five minutes.
-- It waits for no lock, so a conversation that is being written may be left for the next try.
CREATE FUNCTION pothook.listen(logs bigint[], replica uuid)
RETURNS TABLE (number bigint, head bigint, is_heard boolean)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    several CONSTANT uuid := '00000000-0000-0000-0000-000000000000';
    soon CONSTANT timestamptz := now() + interval '1 minute';
BEGIN
    IF replica IS NOT NULL THEN
        -- What a crash loses here is done again.
        PERFORM set_config('synchronous_commit', 'off', true);
        UPDATE pothook.conversations AS it SET listened_until = now() + interval '5 minutes',
            listener = CASE WHEN it.listener <> replica AND it.listened_until > now() THEN several ELSE replica END
        WHERE it.number = ANY (ARRAY(
            SELECT due.number FROM pothook.conversations AS due
            WHERE due.number = ANY (logs) AND (due.listener IN (replica, several) AND due.listened_until > soon) IS NOT TRUE
            FOR NO KEY UPDATE SKIP LOCKED
        ));
    END IF;
    RETURN QUERY
    SELECT it.number, it.head, (it.listener IN (replica, several) AND it.listened_until > soon) IS TRUE
    FROM pothook.conversations AS it WHERE it.number = ANY (logs);
END $$
