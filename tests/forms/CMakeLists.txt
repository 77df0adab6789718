kiln_test(forms USES form)
