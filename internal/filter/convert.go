package filter

import (
	"bytes"
	"math"
	"strconv"

	"github.com/alogd/alogd/event"
)

// converter appends text as a JSON value of one type, if it can be read as one.
type converter func(dst, text []byte) (grown []byte, ok bool)

// converterTo returns nil for an unknown type.
func converterTo(kind string) converter {
	switch kind {
	case "integer":
		return appendInteger
	case "float":
		return appendFloat
	case "boolean":
		return appendBoolean
	case "string":
		return func(dst, text []byte) ([]byte, bool) { return event.AppendQuoted(dst, text), true }
	}
	return nil
}

// parseDecimal refuses what ParseFloat takes beyond decimal numbers: NaN, infinities and hexadecimal.
func parseDecimal(text []byte) (float64, bool) {
	number, err := strconv.ParseFloat(string(text), 64)
	return number, err == nil && !bytes.ContainsAny(text, "nNxX_")
}

// appendInteger cuts off a fraction.
func appendInteger(dst, text []byte) ([]byte, bool) {
	if whole, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return strconv.AppendInt(dst, whole, 10), true
	}
	number, ok := parseDecimal(text)
	return strconv.AppendInt(dst, int64(number), 10), ok && math.Abs(number) < math.MaxInt64
}

// appendFloat always writes a point or an exponent, since a first value without one would map the field as whole.
func appendFloat(dst, text []byte) ([]byte, bool) {
	number, ok := parseDecimal(text)
	format := byte('f')
	if size := math.Abs(number); size >= 1e21 || (size > 0 && size < 1e-6) {
		format = 'e'
	}
	grown := strconv.AppendFloat(dst, number, format, -1, 64)
	if !bytes.ContainsAny(grown[len(dst):], ".e") {
		grown = append(grown, ".0"...)
	}
	return grown, ok
}

func appendBoolean(dst, text []byte) ([]byte, bool) {
	switch string(bytes.ToLower(text)) {
	case "true", "t", "yes", "y", "1", "1.0":
		return append(dst, "true"...), true
	case "false", "f", "no", "n", "0", "0.0":
		return append(dst, "false"...), true
	}
	return dst, false
}
