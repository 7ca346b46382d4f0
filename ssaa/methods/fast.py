from ssaa.methods.attention import attention


def fast(case):
    return attention(case)
