package forward

import (
	"bufio"
	"crypto/rand"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/tinylib/msgp/msgp"

	"github.com/alogd/alogd/internal/inbound"
)

// Each side proves the key with a digest that includes its name. The names must differ, or a server
// could answer with the client's own digest. So they tell the role, which also holds on one machine.
const clientName, serverName = "alogd-output", "alogd-input"

// Credentials are the settings of the handshake. There is none without a shared key.
type Credentials struct {
	SharedKey string `yaml:"shared_key"`
	// Username and Password are checked in addition to the key.
	Username string `yaml:"username"`
	Password string `yaml:"password"`
}

// With returns the credentials with the user and password of an address, if it has them.
func (c Credentials) With(user *url.Userinfo) (Credentials, error) {
	if user != nil {
		c.Username = user.Username()
	}
	if password, given := user.Password(); given {
		c.Password = password
	}
	switch {
	case (c.Username == "") != (c.Password == ""):
		return c, errors.New("give both username and password, or neither")
	case c.Username != "" && c.SharedKey == "":
		return c, errors.New("a username and password are checked only in the handshake: set shared_key too")
	}
	return c, nil
}

// Challenge is the server's side: HELO, the client's PING, PONG.
func (c Credentials) Challenge(r *bufio.Reader, w io.Writer) error {
	nonce, passwordSalt := rand.Text(), ""
	if c.Username != "" {
		passwordSalt = rand.Text()
	}
	if err := send(w, "HELO", map[string]any{"nonce": nonce, "auth": passwordSalt, "keepalive": true}); err != nil {
		return err
	}
	reply, err := readSmall(r)
	if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
		return err
	}
	ping := greeting(reply, "PING", 6)
	if ping == nil {
		return inbound.Refuse(inbound.ReasonAuth, "the sender skipped the handshake: give it the shared_key")
	}
	name, salt, user := stringOf(ping[1]), stringOf(ping[2]), stringOf(ping[4])
	var mismatch string
	switch {
	case name == serverName || !proves(ping[3], salt, name, nonce, c.SharedKey):
		mismatch = "shared_key mismatch"
	case c.Username != "" && (!proves(ping[5], passwordSalt, c.Username, c.Password) || user != c.Username):
		mismatch = "username/password mismatch"
	default:
		return send(w, "PONG", true, "", serverName, digest(salt, serverName, nonce, c.SharedKey))
	}
	_ = send(w, "PONG", false, mismatch, "", "") // it is turned away whether or not it hears why
	return inbound.Refuse(inbound.ReasonAuth, "handshake with %.64q: %s", name, mismatch)
}

// Answer is the client's side. It reports whether the server takes more than one message on a connection.
func (c Credentials) Answer(r *bufio.Reader, w io.Writer) (keepAlive bool, err error) {
	helo, err := expect(r, "HELO", 2)
	if err != nil {
		return false, fmt.Errorf("await the handshake, which a server without a shared_key does not begin: %w", err)
	}
	nonce, passwordSalt := stringOf(lookUp(helo[1], "nonce")), stringOf(lookUp(helo[1], "auth"))
	keepAlive, _, unsaid := msgp.ReadBoolBytes(lookUp(helo[1], "keepalive"))
	salt, user, password := rand.Text(), "", ""
	if passwordSalt != "" && c.Username != "" {
		user, password = c.Username, digest(passwordSalt, c.Username, c.Password)
	}
	if err := send(w, "PING", clientName, salt, digest(salt, clientName, nonce, c.SharedKey), user, password); err != nil {
		return false, err
	}
	pong, err := expect(r, "PONG", 5)
	if err != nil {
		return false, fmt.Errorf("finish the handshake (see shared_key): %w", err)
	}
	if accepted, _, _ := msgp.ReadBoolBytes(pong[1]); !accepted {
		return false, fmt.Errorf("the server refused the handshake with %.100q: check shared_key, username and password", textOf(pong[2]))
	}
	if name := stringOf(pong[3]); name == clientName || !proves(pong[4], salt, name, nonce, c.SharedKey) {
		return false, errors.New("the server did not prove that it has the shared_key")
	}
	return keepAlive || unsaid != nil, nil
}

func digest(parts ...string) string {
	hash := sha512.New()
	for _, part := range parts {
		_, _ = io.WriteString(hash, part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func proves(value []byte, parts ...string) bool {
	return subtle.ConstantTimeCompare(textOf(value), []byte(digest(parts...))) == 1
}

func stringOf(value []byte) string { return string(textOf(value)) }

func send(w io.Writer, parts ...any) error {
	encoded, err := msgp.AppendIntf(nil, parts)
	if err == nil {
		_, err = w.Write(encoded)
	}
	return err
}

func expect(r *bufio.Reader, word string, size uint32) ([][]byte, error) {
	value, err := readSmall(r)
	parts := greeting(value, word, size)
	if err == nil && parts == nil {
		err = fmt.Errorf("expected %s, got %.16q", word, value)
	}
	return parts, err
}

// greeting returns the parts of an array of this size that begins with word, or nil.
func greeting(value []byte, word string, size uint32) [][]byte {
	count, rest, err := arrayHeader(value)
	if err != nil || count != size || stringOf(rest) != word {
		return nil
	}
	parts := make([][]byte, size)
	for i := range parts {
		parts[i], rest = cut(rest)
	}
	return parts
}
