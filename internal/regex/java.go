package regex

import (
	"strconv"
	"strings"
)

// Token returns the first unit of an expression: an escape, a \Q...\E quotation, or else one byte.
func Token(expression string) string {
	if len(expression) < 2 || expression[0] != '\\' {
		return expression[:min(1, len(expression))]
	}
	closer := ""
	switch {
	case expression[1] == 'Q':
		closer = `\E`
	case strings.IndexByte("pPx", expression[1]) >= 0 && strings.HasPrefix(expression[2:], "{"):
		closer = "}"
	case expression[1] == 'u' && len(expression) >= len(`\uXXXX`):
		if _, err := strconv.ParseUint(expression[2:6], 16, 16); err == nil {
			return expression[:6]
		}
	}
	if closer == "" {
		return expression[:2]
	}
	if at := strings.Index(expression[2:], closer); at >= 0 {
		return expression[:2+at+len(closer)]
	}
	return expression
}

// translate respells the escapes of Java that both engines would refuse or take for something else.
func translate(expression string) string {
	var out strings.Builder
	for inClass := false; expression != ""; {
		token := Token(expression)
		expression = expression[len(token):]
		switch members := classMembers(token); {
		case members != "" && inClass:
			token = members
		case members != "":
			token = "[" + members + "]"
		case len(token) == len(`\uXXXX`) && token[1] == 'u':
			token = `\x{` + token[2:] + "}"
		case token == `\R` && !inClass:
			token = `(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])`
		case strings.HasPrefix(token, `\p{Is`) || strings.HasPrefix(token, `\P{Is`):
			token = token[:3] + token[5:]
		case token == "[" || token == "]":
			inClass = token == "["
		}
		out.WriteString(token)
	}
	return out.String()
}

// classMembers returns what one of Java's named classes holds, as it is written between brackets.
func classMembers(token string) string {
	if token == `\h` {
		return `\t\p{Zs}`
	}
	if len(token) < len(`\p{}`) || token[1]|0x20 != 'p' {
		return ""
	}
	switch name := token[3 : len(token)-1]; name {
	case "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank", "Cntrl", "XDigit", "Space":
		if token[1] == 'P' {
			name = "^" + name
		}
		return "[:" + strings.ToLower(name) + ":]"
	}
	return ""
}
