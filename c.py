import os,tempfile,warnings,traceback,pathlib,numpy as np,pandas as pd,jtrust
from sklearn.linear_model import LogisticRegression as LR
warnings.simplefilter("ignore")
os.chdir(tempfile.mkdtemp(dir="/tmp/tester",prefix="w_"))
r=np.random.default_rng(0)
def table(n=1000,noise=.7):
    x=r.normal(size=(n,3)).round(4)
    return pd.DataFrame(x,columns=list("abc")).assign(label=np.where(x[:,0]+x[:,1]+noise*r.normal(size=n)>0,"yes","no"))
def sub(t,**k):
    return jtrust.subsume(t,"label",**{"model":LR(),"max_gain_b":.05,"progress":False,**k})
def dbg(t,**k):
    return jtrust.debug_labels(t,"label",**{"method":lambda c:c.labels,"repair":False,"progress":False,**k})
def case(name,f):
    try: print("##",name,"->",f(),flush=True)
    except jtrust.InputError as e: print("##",name,"REFUSED",str(e)[:400],flush=True)
    except Exception as e:
        tb=[x for x in traceback.extract_tb(e.__traceback__) if "/jtrust/" in x.filename]
        print("##",name,"TRACEBACK",type(e).__name__,str(e)[:200],[f"{x.filename.split('/jtrust/')[-1]}:{x.lineno}" for x in tb[-2:]],flush=True)
def brief(res):
    return res.status,res.summary.get("units"),{k:v for k,v in res.summary["columns"].items() if v!="number"},round(res.summary.get("accuracy") or 0,3)
