"""What every page uses: the request cycle, the controls and the side panel."""
