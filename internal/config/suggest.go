package config

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest says which of the known names was likely meant, or lists them.
func Suggest(typed string, known []string) string {
	best, bestDistance := "", min(max(2, len(typed)/3)+1, len(typed))
	for _, name := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(typed), name); distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "choose from " + strings.Join(known, ", ")
}
