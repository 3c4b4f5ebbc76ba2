package forward

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/alogd/alogd/event"
)

// appendJSON rewrites the value that b begins with, which may nest the given number of levels.
// What JSON has no form for becomes a string, so that no record is lost over one value.
func appendJSON(dst, b []byte, levels int) (_, rest []byte, err error) {
	switch kind := msgp.NextType(b); kind {
	case msgp.StrType, msgp.BinType:
		text, rest, err := msgp.ReadMapKeyZC(b)
		return event.AppendQuoted(dst, text), rest, err
	case msgp.IntType:
		number, rest, err := msgp.ReadInt64Bytes(b)
		return strconv.AppendInt(dst, number, 10), rest, err
	case msgp.UintType:
		number, rest, err := msgp.ReadUint64Bytes(b)
		return strconv.AppendUint(dst, number, 10), rest, err
	case msgp.Float32Type:
		number, rest, err := msgp.ReadFloat32Bytes(b)
		return appendFloat(dst, float64(number), 32), rest, err
	case msgp.Float64Type:
		number, rest, err := msgp.ReadFloat64Bytes(b)
		return appendFloat(dst, number, 64), rest, err
	case msgp.BoolType:
		truth, rest, err := msgp.ReadBoolBytes(b)
		return strconv.AppendBool(dst, truth), rest, err
	case msgp.NilType:
		return append(dst, "null"...), b[1:], nil
	case msgp.ArrayType, msgp.MapType:
		if levels <= 0 {
			return dst, b, event.ErrTooDeep
		}
		if kind == msgp.ArrayType {
			return appendList(dst, b, levels-1)
		}
		return appendObject(dst, b, levels-1)
	}
	extension, rest := cut(b)
	if extension == nil {
		return dst, b, errNotMessagePack
	}
	dst = append(dst, '"')
	if seconds, nanos, ok := eventTime(extension); ok {
		dst = time.Unix(int64(seconds), int64(nanos)).UTC().AppendFormat(dst, time.RFC3339Nano)
	} else {
		dst = base64.StdEncoding.AppendEncode(dst, extension)
	}
	return append(dst, '"'), rest, nil
}

// appendFloat keeps a fraction on a whole number, or an index would map its field as an integer.
func appendFloat(dst []byte, number float64, bits int) []byte {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return append(strconv.AppendFloat(append(dst, '"'), number, 'g', -1, bits), '"')
	}
	if size := math.Abs(number); size >= 1e21 || (size < 1e-6 && size > 0) {
		return strconv.AppendFloat(dst, number, 'e', -1, bits)
	}
	start := len(dst)
	if dst = strconv.AppendFloat(dst, number, 'f', -1, bits); bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendList(dst, b []byte, levels int) (_, rest []byte, err error) {
	count, rest, err := msgp.ReadArrayHeaderBytes(b)
	dst = append(dst, '[')
	for i := uint32(0); i < count && err == nil; i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst, rest, err = appendJSON(dst, rest, levels)
	}
	return append(dst, ']'), rest, err
}

func appendObject(dst, b []byte, levels int) (_, rest []byte, err error) {
	count, rest, err := msgp.ReadMapHeaderBytes(b)
	dst = append(dst, '{')
	for i := uint32(0); i < count && err == nil; i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		var name []byte
		if name, rest, err = readName(rest); err == nil {
			dst = append(event.AppendQuoted(dst, name), ':')
			dst, rest, err = appendJSON(dst, rest, levels)
		}
	}
	return append(dst, '}'), rest, err
}

// readName reads a map's key. Ruby's hashes may have numbers and the like for keys.
func readName(b []byte) (name, rest []byte, err error) {
	if kind := msgp.NextType(b); kind == msgp.StrType || kind == msgp.BinType {
		return msgp.ReadMapKeyZC(b)
	}
	if name, rest, err = appendJSON(nil, b, 0); err != nil {
		return nil, b, errBadKey
	}
	return event.Value(name).Text(nil), rest, nil
}

// The two ways to begin Fluentd's EventTime, which is extension 0 with 8 bytes.
const eventTimeFixed, eventTimeSized = "\xd7\x00", "\xc7\x08\x00"

func eventTime(value []byte) (seconds, nanos uint32, ok bool) {
	start := len(value) - 8
	if start < 0 || (string(value[:start]) != eventTimeFixed && string(value[:start]) != eventTimeSized) {
		return 0, 0, false
	}
	return binary.BigEndian.Uint32(value[start:]), binary.BigEndian.Uint32(value[start+4:]), true
}
