//go:build cgo

package duck

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

const blockSize = 256 << 10

// Appender adds rows to a table, within its connection's transaction. A column that is not set is NULL.
// Each setter panics if the column has another type than it names.
// Several appenders of one connection may set and end rows at once.
type Appender struct {
	conn    *Conn
	handle  mapping.Appender
	chunk   mapping.DataChunk
	vectors []vector
	rows    int
	limit   int

	// The chunk's long strings point into blocks, which are pinned so that C may hold them.
	blocks [][]byte
	block  int // the first that may have room
	pinner runtime.Pinner
}

// NewAppender returns an appender, which must be closed.
func (c *Conn) NewAppender(table string) (*Appender, error) {
	a := &Appender{conn: c, limit: int(mapping.VectorSize())}
	if mapping.AppenderCreateExt(c.handle, "", "", table, &a.handle) == mapping.StateError {
		defer mapping.AppenderDestroy(&a.handle)
		return nil, a.failure()
	}
	types := make([]mapping.LogicalType, mapping.AppenderColumnCount(a.handle))
	a.vectors = make([]vector, len(types))
	for i := range types {
		types[i] = mapping.AppenderColumnType(a.handle, mapping.IdxT(i))
		a.vectors[i].kind = mapping.GetTypeId(types[i])
	}
	a.chunk = mapping.CreateDataChunk(types)
	for i := range types {
		mapping.DestroyLogicalType(&types[i])
	}
	a.startChunk()
	return a, nil
}

func (a *Appender) startChunk() {
	mapping.DataChunkReset(a.chunk)
	mapping.DataChunkSetSize(a.chunk, mapping.IdxT(a.limit))
	for i := range a.vectors {
		handle := mapping.DataChunkGetVector(a.chunk, mapping.IdxT(i))
		mapping.VectorEnsureValidityWritable(handle)
		a.vectors[i].attach(handle)
		clear(unsafe.Slice((*uint64)(a.vectors[i].validity), a.limit/64))
	}
	for i := range a.blocks {
		a.blocks[i] = a.blocks[i][:0]
	}
	a.rows, a.block = 0, 0
}

func slot[T any](a *Appender, column int, kind mapping.Type) *T {
	v := &a.vectors[column]
	if v.kind != kind {
		panic(fmt.Sprintf("duck: column %d has type %d, not %d", column, v.kind, kind))
	}
	*element[uint64](v.validity, a.rows/64) |= 1 << (a.rows % 64)
	return element[T](v.data, a.rows)
}

// SetInt sets a BIGINT.
func (a *Appender) SetInt(column int, value int64) {
	*slot[int64](a, column, mapping.TypeBigInt) = value
}

// SetUint sets a UBIGINT.
func (a *Appender) SetUint(column int, value uint64) {
	*slot[uint64](a, column, mapping.TypeUBigInt) = value
}

// SetByte sets a UTINYINT.
func (a *Appender) SetByte(column int, value byte) {
	*slot[byte](a, column, mapping.TypeUTinyInt) = value
}

// SetFloat sets a DOUBLE.
func (a *Appender) SetFloat(column int, value float64) {
	*slot[float64](a, column, mapping.TypeDouble) = value
}

// SetText sets a VARCHAR to a copy of text, which must be UTF-8.
func (a *Appender) SetText(column int, text []byte) {
	// The slot is written as plain words: the garbage collector must not take its old bytes for a pointer.
	words := slot[[2]uint64](a, column, mapping.TypeVarchar)
	*words = [2]uint64{}
	s := (*stringT)(unsafe.Pointer(words))
	s.length = uint32(len(text))
	if len(text) <= inlineLength {
		copy(s.inline()[:], text)
		return
	}
	s.prefix = [4]byte(text)
	words[1] = uint64(uintptr(unsafe.Pointer(a.keep(text))))
}

// keep copies text to memory that stays in place until the chunk is appended.
func (a *Appender) keep(text []byte) *byte {
	for a.block < len(a.blocks) && cap(a.blocks[a.block])-len(a.blocks[a.block]) < len(text) {
		a.block++
	}
	if a.block == len(a.blocks) {
		block := make([]byte, 0, max(blockSize, len(text)))
		a.pinner.Pin(unsafe.SliceData(block))
		a.blocks = append(a.blocks, block)
	}
	a.blocks[a.block] = append(a.blocks[a.block], text...)
	block := a.blocks[a.block]
	return &block[len(block)-len(text)]
}

// EndRow ends a row and begins the next.
func (a *Appender) EndRow() error {
	if a.rows++; a.rows < a.limit {
		return nil
	}
	return a.appendChunk()
}

func (a *Appender) appendChunk() error {
	defer a.startChunk()
	a.conn.appending.Lock()
	defer a.conn.appending.Unlock()
	mapping.DataChunkSetSize(a.chunk, mapping.IdxT(a.rows))
	if mapping.AppendDataChunk(a.handle, a.chunk) == mapping.StateError {
		return a.failure()
	}
	return nil
}

// Flush hands the rows to the transaction.
func (a *Appender) Flush() error {
	if a.rows > 0 {
		if err := a.appendChunk(); err != nil {
			return err
		}
	}
	if mapping.AppenderFlush(a.handle) == mapping.StateError {
		return a.failure()
	}
	return nil
}

// Close drops the rows that were not flushed.
func (a *Appender) Close() {
	mapping.AppenderClear(a.handle)
	mapping.AppenderDestroy(&a.handle)
	mapping.DestroyDataChunk(&a.chunk)
	a.pinner.Unpin()
}

func (a *Appender) failure() error {
	data := mapping.AppenderErrorData(a.handle)
	defer mapping.DestroyErrorData(&data)
	return a.conn.db.failure(mapping.ErrorDataErrorType(data), mapping.ErrorDataMessage(data))
}
