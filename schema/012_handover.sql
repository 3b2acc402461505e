-- For stop-and-replace. `positions` is what copy_positions takes, or NULL if nothing carries over.
-- `state_heirs` is as `heirs`, for a drain that does not finish; NULL if an update would be refused.
ALTER TABLE successions ADD positions jsonb, ADD state_heirs jsonb;

-- The predecessor has passed on whatever it is going to, though it may still be draining.
ALTER TABLE successions ADD made_way boolean NOT NULL DEFAULT false;
UPDATE successions SET made_way = true WHERE NOT cancel_at_limit AND drain_limit <= now();

-- The epoch of the stream that the job was given, or NULL while it has been given none.
ALTER TABLE successions ADD inherited_epoch bigint;

-- The predecessor's share of the pool, which is held for the job until its own workers start.
ALTER TABLE successions ADD reserved_vcpus bigint NOT NULL DEFAULT 0;

-- A final snapshot is the one that a job left as it ended. One that is positions_only was taken
-- after the job had emitted all its windows.
ALTER TABLE snapshots ADD is_final boolean NOT NULL DEFAULT false,
    ADD positions_only boolean NOT NULL DEFAULT false;
CREATE UNIQUE INDEX snapshots_final ON snapshots (job_id) WHERE is_final;

CREATE OR REPLACE VIEW live_snapshots AS
    SELECT * FROM snapshots WHERE created_at + ttl_ms * interval '1 ms' > now();

-- Whether the stream has committed its last epoch, in which every window is emitted.
CREATE FUNCTION stream_has_ended(owner text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(bool_and(watermark_us = 9223372036854775807), false)
      FROM stream_steps WHERE owner_id = owner
$$;

-- Starts a new lineage that reads on from the old one's cursors, and has no event time yet.
-- `positions` holds "heirs", which names no grouping, and "kept_schemas", an array of new names.
-- An exhausted source keeps its schema too, since it has no more data to learn one from.
CREATE FUNCTION copy_positions(old_owner text, new_owner text, positions jsonb)
RETURNS void LANGUAGE sql AS $$
    SELECT copy_stream(old_owner, new_owner, positions -> 'heirs', new_owner);
    UPDATE stream_steps
       SET watermark_us = -9223372036854775808, partition_times = '',
           learnt_schema = CASE WHEN exhausted OR positions -> 'kept_schemas' ? step
                                THEN learnt_schema ELSE '' END
     WHERE owner_id = new_owner;
$$;
