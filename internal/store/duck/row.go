//go:build cgo

package duck

import (
	"fmt"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// vector is the memory of one column of a data chunk, laid out as duckdb.h describes.
type vector struct {
	kind     mapping.Type
	data     unsafe.Pointer
	validity unsafe.Pointer // a bit for each row; nil if no row is NULL
}

func (v *vector) attach(handle mapping.Vector) {
	v.data, v.validity = mapping.VectorGetData(handle), mapping.VectorGetValidity(handle)
}

func element[T any](array unsafe.Pointer, index int) *T {
	return (*T)(unsafe.Add(array, uintptr(index)*unsafe.Sizeof(*new(T))))
}

// stringT is duckdb_string_t. Up to inlineLength bytes stand in place of prefix and pointer.
type stringT struct {
	length  uint32
	prefix  [4]byte
	pointer *byte
}

const inlineLength = 12

func (s *stringT) inline() *[inlineLength]byte {
	return (*[inlineLength]byte)(unsafe.Pointer(&s.prefix))
}

// Row is a row of a result. It and the text that it returns are valid until its visitor returns.
// Each method returns zero for NULL, and panics if the column has another type than it names.
type Row struct {
	vectors []vector
	index   int
}

func visitRows(result *mapping.Result, visit func(Row)) {
	vectors := make([]vector, mapping.ColumnCount(result))
	for i := range vectors {
		vectors[i].kind = mapping.ColumnType(result, mapping.IdxT(i))
	}
	for chunk := mapping.FetchChunk(*result); chunk.Ptr != nil; chunk = mapping.FetchChunk(*result) {
		for i := range vectors {
			vectors[i].attach(mapping.DataChunkGetVector(chunk, mapping.IdxT(i)))
		}
		for index := range int(mapping.DataChunkGetSize(chunk)) {
			visit(Row{vectors, index})
		}
		mapping.DestroyDataChunk(&chunk)
	}
}

func cell[T any](r Row, column int, kind mapping.Type) *T {
	v := &r.vectors[column]
	if v.kind != kind {
		panic(fmt.Sprintf("duck: column %d has type %d, not %d", column, v.kind, kind))
	}
	if v.validity != nil && *element[uint64](v.validity, r.index/64)>>(r.index%64)&1 == 0 {
		return nil
	}
	return element[T](v.data, r.index)
}

func number[T int64 | uint64 | float64](r Row, column int, kind mapping.Type) T {
	if value := cell[T](r, column, kind); value != nil {
		return *value
	}
	return 0
}

// Int reads a BIGINT.
func (r Row) Int(column int) int64 { return number[int64](r, column, mapping.TypeBigInt) }

// Uint reads a UBIGINT.
func (r Row) Uint(column int) uint64 { return number[uint64](r, column, mapping.TypeUBigInt) }

// Float reads a DOUBLE.
func (r Row) Float(column int) float64 { return number[float64](r, column, mapping.TypeDouble) }

// Text reads a VARCHAR.
func (r Row) Text(column int) []byte {
	switch s := cell[stringT](r, column, mapping.TypeVarchar); {
	case s == nil:
		return nil
	case s.length <= inlineLength:
		return s.inline()[:s.length]
	default:
		return unsafe.Slice(s.pointer, s.length)
	}
}
