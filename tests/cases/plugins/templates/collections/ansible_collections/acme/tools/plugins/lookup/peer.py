from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms, variables=None, key=None):
        return [variables["hostvars"][host][key] for host in terms]
