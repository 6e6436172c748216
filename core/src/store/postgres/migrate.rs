//! Brings the schema up to date, one replica at a time.

use tokio_postgres::{Client, Transaction};

use super::database::{column, explain};
use crate::error::Error;
use crate::store::codec::{FORMAT, too_new};

/// The one at index `n` leads from format `n` to `n + 1`.
const MIGRATIONS: [&str; FORMAT as usize] = [include_str!("schema.sql")];

pub(super) async fn run(client: &mut Client) -> Result<(), Error> {
    let transaction = client.transaction().await.map_err(|error| explain(&error))?;
    // The lock is "pothook" in ASCII. The timeout frees it from a replica that stalls.
    let lock = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
                SET LOCAL idle_in_transaction_session_timeout = '5s';
                SELECT pg_advisory_xact_lock(x'706f74686f6f6b'::bigint)";
    transaction.batch_execute(lock).await.map_err(|error| explain(&error))?;
    let format = format(&transaction).await?;
    for migration in MIGRATIONS.get(format as usize..).ok_or_else(|| too_new(format))? {
        let script = format!("{migration}; UPDATE pothook.format SET version = version + 1");
        transaction.batch_execute(&script).await.map_err(|error| explain(&error))?;
    }
    transaction.commit().await.map_err(|error| explain(&error))
}

/// Creates only what is missing, since even `IF NOT EXISTS` needs the right to create.
async fn format(transaction: &Transaction<'_>) -> Result<u32, Error> {
    let prepare = "DO $$ BEGIN
        IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'pothook') THEN CREATE SCHEMA pothook; END IF;
        IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'pothook' AND tablename = 'format') THEN
            CREATE TABLE pothook.format AS SELECT 0 AS version;
        END IF;
    END $$";
    transaction.batch_execute(prepare).await.map_err(|error| explain(&error))?;
    let row = transaction.query_one("SELECT version FROM pothook.format", &[]).await;
    column(&row.map_err(|error| explain(&error))?, 0).map(i32::cast_unsigned)
}
