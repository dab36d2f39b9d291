package cli

func commands() []command {
	return []command{convertCommand(), showCommand(), diffCommand(), checkCommand(), pluginsCommand(), completionCommand()}
}
