-- One statement, so that a replica which stalls holds no lock. It gives no row if it is fenced off.
WITH root AS (
    SELECT number FROM pothook.conversations
    WHERE agent = $10 AND id = $11 AND uid = $12 AND fence = $13 FOR SHARE
), open AS (
    SELECT FROM pothook.requests WHERE request = ANY ($25) AND answer IS NULL FOR UPDATE
), allowed AS (
    SELECT WHERE ($12 IS NULL OR EXISTS (SELECT FROM root)) AND (SELECT count(*) FROM open) = cardinality($25::uuid[])
), grown AS (
    UPDATE pothook.conversations SET head = $5, status = $6, owner = $7, fence = $9
    WHERE agent = $1 AND id = $2 AND uid = $3 AND head = $4 AND fence = $8 AND EXISTS (SELECT FROM allowed)
    RETURNING number
), created AS (
    INSERT INTO pothook.conversations (agent, id, uid, root, head, status, owner, fence)
    SELECT $1, $2, $3, (SELECT number FROM root), $5, $6, $7, $9
    WHERE $4 = 0 AND EXISTS (SELECT FROM allowed)
    ON CONFLICT DO NOTHING RETURNING number
), log AS (
    SELECT number FROM grown UNION ALL SELECT number FROM created
), commits AS (
    INSERT INTO pothook.commits
    SELECT number, $4 + place, at, $14, $15, records
    FROM log, unnest($16::bigint[], $17::bytea[]) WITH ORDINALITY AS new (at, records, place)
), files AS (
    INSERT INTO pothook.files SELECT * FROM log, unnest($18::bigint[], $19::bigint[], $20::bytea[])
), keys AS (
    INSERT INTO pothook.idempotency_keys SELECT * FROM log, unnest($21::bytea[], $22::bigint[])
), checkpoint AS (
    INSERT INTO pothook.checkpoints SELECT number, $23, $24 FROM log WHERE $23::bigint IS NOT NULL
    ON CONFLICT (conversation) DO UPDATE SET seq = excluded.seq, fold = excluded.fold
), answers AS (
    UPDATE pothook.requests SET answer = new.answer, body = '', files = '{}'
    FROM log, unnest($25::uuid[], $26::bytea[]) AS new (request, answer) WHERE requests.request = new.request
)
SELECT number, CASE WHEN $12 IS NULL THEN pg_notify('pothook', number || ' ' || $27) END FROM log
