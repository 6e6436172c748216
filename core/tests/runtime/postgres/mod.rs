//! Tests that need a server. `benches/lab/with-postgres` starts one, and sets `LAB_POSTGRES`.

mod connecting;
mod outages;
mod relay;
mod replicas;

use tokio_postgres::{Client, NoTls};

/// A database of one test's own.
pub struct Scratch {
    name: String,
}

fn server() -> String {
    std::env::var("LAB_POSTGRES").expect("set LAB_POSTGRES to postgres://USER@HOST:PORT")
}

async fn connect(database: &str) -> Client {
    let (client, connection) =
        tokio_postgres::connect(&format!("{}/{database}", server()), NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

impl Scratch {
    /// In an encoding that has none of the tests' characters.
    pub async fn create() -> Self {
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        let create =
            format!("CREATE DATABASE {name} TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'");
        connect("postgres").await.batch_execute(&create).await.unwrap();
        Self { name }
    }

    pub fn url(&self) -> String {
        format!("{}/{}", server(), self.name)
    }

    pub async fn execute(&self, sql: &str) {
        connect(&self.name).await.batch_execute(sql).await.unwrap();
    }

    pub async fn number(&self, query: &str) -> i64 {
        connect(&self.name).await.query_one(query, &[]).await.unwrap().get(0)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let drop_it = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        let executor =
            || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let work = move || {
            executor().block_on(async { connect("postgres").await.batch_execute(&drop_it).await })
        };
        let _ = std::thread::spawn(work).join();
    }
}
