-- What a step's error_handling.threshold is judged on: its totals over a whole series of updates.
CREATE TABLE stream_error_counts (
    owner_id    text COLLATE "C" NOT NULL REFERENCES streams ON DELETE CASCADE,
    step        text COLLATE "C" NOT NULL,
    rows_in     bigint NOT NULL,
    rows_failed bigint NOT NULL,
    PRIMARY KEY (owner_id, step)
);

-- As before, and with these counts. Steps that are mapped to one name add theirs up.
CREATE OR REPLACE FUNCTION copy_stream(old_owner text, new_owner text, heirs jsonb, new_lineage text)
RETURNS void LANGUAGE sql AS $$
    WITH stream AS (
        INSERT INTO streams
        SELECT new_owner, format, coalesce(new_lineage, lineage), epoch, clock_us
          FROM streams WHERE owner_id = old_owner
    ), steps AS (
        INSERT INTO stream_steps
        SELECT new_owner, coalesce(heirs ->> step, step), meaning, watermark_us, cursor,
               first_record, exhausted, learnt_schema, partition_times
          FROM stream_steps WHERE owner_id = old_owner AND (heirs IS NULL OR heirs ? step)
    ), counts AS (
        INSERT INTO stream_error_counts
        SELECT new_owner, coalesce(heirs ->> step, step), sum(rows_in), sum(rows_failed)
          FROM stream_error_counts WHERE owner_id = old_owner AND (heirs IS NULL OR heirs ? step)
         GROUP BY 2
    )
    INSERT INTO stream_blobs
    SELECT new_owner, coalesce(heirs ->> step, step), epoch, range_start, range_end, content
      FROM stream_blobs WHERE owner_id = old_owner AND (heirs IS NULL OR heirs ? step)
$$;
