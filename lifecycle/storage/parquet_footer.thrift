// The few fields of a Parquet file's footer that seam reads.
namespace cpp seam.parquet

struct ChunkDetails {
  4: i32 codec
}

struct Chunk {
  3: optional ChunkDetails details
}

struct RowGroup {
  1: list<Chunk> chunks
}

struct Footer {
  3: i64 rows
  4: list<RowGroup> row_groups
}
