package forward

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/klauspost/compress/gzip"
	"github.com/tinylib/msgp/msgp"

	"github.com/alogd/alogd/event"
)

// Encoder writes messages in PackedForward mode one after another, reusing its memory:
// Add for each event, then AppendMessage.
type Encoder struct {
	// Gzip selects CompressedPackedForward mode.
	Gzip bool

	entries []byte
	count   int
	fields  []event.Field // a stack, with the members of each open object
	scratch []byte

	compressor *gzip.Writer
	compressed bytes.Buffer
}

// Add adds an entry. The record has every field, so the event keeps its id even by way of a Fluentd.
func (c *Encoder) Add(e event.Event) {
	c.count++
	c.entries = msgp.AppendArrayHeader(c.entries, 2)
	if at := e.Time(); at.Unix() < math.MaxUint32-1 {
		c.entries = binary.BigEndian.AppendUint32(append(c.entries, eventTimeFixed...), uint32(at.Unix()))
		c.entries = binary.BigEndian.AppendUint32(c.entries, uint32(at.Nanosecond()))
	} else {
		c.entries = msgp.AppendInt64(c.entries, at.Unix())
	}
	c.addValue(e.JSON)
}

// addValue rewrites JSON that an event.Builder wrote.
func (c *Encoder) addValue(v event.Value) {
	switch v[0] {
	case '"':
		c.scratch = c.scratch[:0]
		c.entries = msgp.AppendStringFromBytes(c.entries, v.Text(&c.scratch))
	case '{':
		start := len(c.fields)
		c.fields, _ = event.AppendFields(c.fields, v)
		c.entries = msgp.AppendMapHeader(c.entries, uint32(len(c.fields)-start))
		for _, field := range c.fields[start:] {
			c.entries = msgp.AppendStringFromBytes(c.entries, field.Name)
			c.addValue(field.Value)
		}
		c.fields = c.fields[:start]
	case '[':
		var count uint32
		for range v.Items() {
			count++
		}
		c.entries = msgp.AppendArrayHeader(c.entries, count)
		for item := range v.Items() {
			c.addValue(item)
		}
	case 't', 'f':
		c.entries = msgp.AppendBool(c.entries, v[0] == 't')
	case 'n':
		c.entries = msgp.AppendNil(c.entries)
	default:
		c.entries = appendNumber(c.entries, v)
	}
}

// appendNumber sends a number that MessagePack cannot hold as a string, which keeps its digits.
func appendNumber(dst, text []byte) []byte {
	if bytes.ContainsAny(text, ".eE") {
		if number, err := strconv.ParseFloat(string(text), 64); err == nil {
			return msgp.AppendFloat64(dst, number)
		}
	} else if number, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return msgp.AppendInt64(dst, number)
	} else if number, err := strconv.ParseUint(string(text), 10, 64); err == nil {
		return msgp.AppendUint64(dst, number)
	}
	return msgp.AppendStringFromBytes(dst, text)
}

// AppendMessage appends the entries added since the last message. An empty chunk asks for no acknowledgement.
func (c *Encoder) AppendMessage(dst []byte, tag, label, chunk string) ([]byte, error) {
	entries, count, compression := c.entries, c.count, ""
	c.entries, c.count = c.entries[:0], 0
	if c.Gzip {
		if err := c.compress(entries); err != nil {
			return dst, err
		}
		entries, compression = c.compressed.Bytes(), "gzip"
	}
	dst = msgp.AppendBytes(msgp.AppendString(msgp.AppendArrayHeader(dst, 3), tag), entries)

	options := len(dst) // a map this small has its count in its one byte of header
	dst = msgp.AppendInt(msgp.AppendString(msgp.AppendMapHeader(dst, 1), "size"), count)
	for _, option := range [...][2]string{{"chunk", chunk}, {"compressed", compression}, {labelOption, label}} {
		if option[1] != "" {
			dst = msgp.AppendString(msgp.AppendString(dst, option[0]), option[1])
			dst[options]++
		}
	}
	return dst, nil
}

func (c *Encoder) compress(entries []byte) (err error) {
	if c.compressor == nil {
		if c.compressor, err = gzip.NewWriterLevel(nil, gzip.BestSpeed); err != nil {
			return err
		}
	}
	c.compressed.Reset()
	c.compressor.Reset(&c.compressed)
	_, err = c.compressor.Write(entries)
	return errors.Join(err, c.compressor.Close())
}

// NewChunkName returns 128 random bits in base64, as the protocol asks.
func NewChunkName() string {
	var name [16]byte
	_, _ = rand.Read(name[:]) // never fails
	return base64.StdEncoding.EncodeToString(name[:])
}

// ReadAck returns the name of the next chunk that the receiver acknowledges.
func ReadAck(r *bufio.Reader) (chunk string, err error) {
	reply, err := readSmall(r)
	if err != nil {
		return "", err
	}
	if name := textOf(lookUp(reply, "ack")); name != nil {
		return string(name), nil
	}
	if greeting(reply, "HELO", 2) != nil {
		return "", errors.New("the server asks for a handshake: set shared_key")
	}
	return "", fmt.Errorf("the reply %.16q is no acknowledgement: check that this is a forward port, and whether it wants TLS", reply)
}
